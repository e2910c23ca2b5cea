/* Noticing that a file was written to after it was opened. The system dates a write before it
 * changes the bytes, so a file that looks unchanged after a read has given its old bytes. */
#pragma once

#include "core/base/arena.h"
#include "core/base/buf.h"

#include <stdatomic.h>
#include <sys/stat.h>

/* What tells one content of a file from the next. */
typedef struct hr_file_mark {
    int64_t size;
    struct timespec modified, status_changed;
    ino_t inode;
} hr_file_mark;

hr_file_mark hr_file_mark_of(const struct stat *info);
/* HR_EIO if the file has been written to, or another has taken its place. */
hr_status hr_check_unchanged(const char *path, const hr_file_mark *opened, const struct stat *now,
                             hr_error *err);

/* Files whose reads are not seen, such as mapped ones, and which are therefore looked at from time
 * to time. Zeroed is empty. */
typedef struct hr_change_watch {
    hr_buf files;
    hr_arena paths;
    atomic_size_t turn;
} hr_change_watch;

/* False when out of memory. Nothing else may use the watch meanwhile. */
bool hr_change_watch_add(hr_change_watch *watch, const char *path, const hr_file_mark *opened);
/* Looks at the next few files, on any thread. One that was removed or replaced passes, since
 * whoever has it open keeps the old bytes. Relative paths start at the descriptor `folder`. */
hr_status hr_change_watch_check(hr_change_watch *watch, int folder, hr_error *err);
void hr_change_watch_free(hr_change_watch *watch);

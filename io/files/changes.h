/* Noticing that a file was written to after it was opened. The system dates a write before it
 * changes the bytes, so a file that looks unchanged after a read has given its old bytes. */
#pragma once

#include "core/base/buf.h"
#include "core/base/error.h"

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

/* A file that is read for as long as a source is open. */
typedef struct hr_watched_file {
    const char *path;
    int folder;     /* the descriptor at which a relative path starts */
    int descriptor; /* or -1, and the file is found by its path */
    hr_file_mark opened;
    unsigned number;
} hr_watched_file;

/* It has no descriptor at first, and owns nothing. */
hr_watched_file hr_watch_file(const char *path, int folder, const struct stat *info);
/* Whoever has a file open keeps its bytes, so one that was removed or replaced passes. */
hr_status hr_watched_check(const hr_watched_file *file, hr_error *err);

/* A check is a system call, which would slow down the reads of small records. So a thread collects
 * the files that it reads, and checks each once, after it has copied all that it needs of them.
 * Zeroed is ready, and the memory is kept from one use to the next. */
typedef struct hr_deferred_checks {
    hr_buf files;                        /* of const hr_watched_file *; NULL once checked */
    const hr_watched_file *recent[1024]; /* some of those, by their number */
    hr_status status;
    hr_error *failure;
    struct hr_deferred_checks *outer;
} hr_deferred_checks;

void hr_checks_defer(hr_deferred_checks *checks, hr_error *err);
/* False if this thread defers no checks. */
bool hr_checks_add(const hr_watched_file *file);
/* Makes the deferred check of a file that is about to be closed. */
void hr_checks_settle(const hr_watched_file *file);
hr_status hr_checks_finish(hr_deferred_checks *checks);
void hr_checks_free(hr_deferred_checks *checks);

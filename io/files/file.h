/* Reading regular files, at any offset and from many threads at once. A path may be a URL, if the
 * filesystem takes those. A file must be closed before its filesystem. */
#pragma once

#include "core/base/buf.h"
#include "core/base/bytes.h"
#include "io/files/filesystem.h"

typedef struct hr_file hr_file;

/* With `map`, bytes come from a mapping where the system grants one. Any number of files may be
 * open: past a share of the process's descriptors, each read opens the file anew. */
hr_status hr_file_open(const hr_filesystem *filesystem, const char *path, bool map, hr_file **file,
                       hr_error *err);
/* The same with `map`, for a file that the library itself has written and only ever replaces whole.
 * Its reads need no check. */
hr_status hr_file_map_stored(const hr_filesystem *filesystem, const char *path, hr_file **file,
                             hr_error *err);
/* A file whose content is `content`, which it takes over, also on failure. */
hr_status hr_file_from_memory(const char *path, hr_buf *content, hr_file **file, hr_error *err);
void hr_file_close(hr_file *file);

const char *hr_file_path(const hr_file *file);
/* As it was when opened. */
int64_t hr_file_size(const hr_file *file);
/* A hash of its size and its time of change, likewise. Stored indexes depend on it. */
uint64_t hr_file_version(const hr_file *file);
/* The whole content, followed by HR_PAD readable bytes, if it is mapped or in memory. Else NULL. A
 * mapped file joins this thread's deferred checks (changes.h). */
const uint8_t *hr_file_memory(const hr_file *file);
/* Likewise, for a thread that uses memory which an earlier call gave. */
void hr_file_note_use(const hr_file *file);
/* Reads all of a range that lies within hr_file_size(). A file that has been written to since it
 * was opened gives HR_EIO: here, or from this thread's deferred checks. */
hr_status hr_file_read(hr_file *file, int64_t offset, void *into, size_t size, hr_error *err);

/* Tell of reads to come, so that a remote file can fetch ahead: of a range, or of all that follows
 * an offset, said again as reading goes on. */
void hr_file_expect(hr_file *file, int64_t offset, int64_t size);
void hr_file_expect_rest(hr_file *file, int64_t offset);
/* hr_file_expect() and hr_file_read(), for a range that is read once in an epoch. A remote file may
 * then receive it straight into that memory, and keep no copy. */
hr_status hr_file_read_once(hr_file *file, int64_t offset, void *into, size_t size, hr_error *err);

/* Appends all of a file to `into`. More than `limit` bytes is HR_EDATA. */
hr_status hr_read_whole(const hr_filesystem *filesystem, const char *path, int64_t limit,
                        hr_buf *into, hr_error *err);
/* The same into memory from `room`, which is called once and returns NULL when out of memory. */
hr_status hr_read_whole_with(const hr_filesystem *filesystem, const char *path, int64_t limit,
                             void *(*room)(void *data, size_t size), void *data, hr_error *err);

/* Makes HR_EDATA of a failure to open a file that is missing, forbidden or no regular file: among
 * many files that is bad content, unlike a failure of the system. */
hr_status hr_bad_if_unreadable(const hr_filesystem *filesystem, const char *path, hr_status rc,
                               hr_error *err);

/* Of a regular file. Otherwise -1. */
int64_t hr_path_size(const hr_filesystem *filesystem, const char *path);
/* A hash of a file's size and times, or 0 if it is no regular file or may not be read. */
uint64_t hr_file_stamp(const hr_filesystem *filesystem, const char *path);
/* Zeroed for all but files on the Hub. */
hr_edition hr_path_edition(const hr_filesystem *filesystem, const char *path);

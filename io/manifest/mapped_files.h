/* Large files that the rows of a table name, each mapped once and until the reader closes. Many
 * rows may name one file, and their steps may look at only a part of it. */
#pragma once

#include "core/base/string_table.h"
#include "io/files/file.h"

#include <pthread.h>

/* A smaller file is copied sooner than it is mapped, and would use up the process's mappings. */
#define HR_LEAST_MAPPED_BYTES (4 << 20)

typedef struct hr_mapped_files {
    pthread_mutex_t lock; /* of all that follows */
    hr_arena arena;
    hr_string_table paths;
    hr_buf files; /* of hr_file *, by the numbers of those; NULL where the system refused */
} hr_mapped_files;

void hr_mapped_files_init(hr_mapped_files *mapped);
void hr_mapped_files_free(hr_mapped_files *mapped);
/* On any thread. `content` has no data if the file is to be read instead: it is small, has more
 * than `limit` bytes, or cannot be mapped. */
hr_status hr_mapped_files_get(hr_mapped_files *mapped, const hr_filesystem *filesystem,
                              const char *path, int64_t limit, hr_bytes *content, hr_error *err);

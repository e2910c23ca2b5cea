/* Keeps an option that names a file to write from destroying one of another kind. */
#pragma once

#include "io/files/file.h"

/* Whether a file is there, and starts with other bytes than `magic`, which has at most 32. One that
 * cannot be opened counts as absent: writing then gives the reason. */
static inline bool hr_is_other_kind_of_file(const char *path, const char *magic)
{
    hr_file *file;
    char start[32];
    if (hr_file_open(NULL, path, false, &file, NULL)) return false;
    size_t size = HR_MIN((size_t)hr_file_size(file), strnlen(magic, sizeof start));
    bool differs = hr_file_read(file, 0, start, size, NULL) || memcmp(start, magic, size) != 0;
    hr_file_close(file);
    return differs;
}

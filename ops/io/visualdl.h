/* Writing VisualDL 2 scalar logs: entries of a 64-bit length and a protobuf Record. */
#pragma once

#include "io/files/filesystem.h"

/* Zeroed is closed. Several may add to one file. */
typedef struct hr_visualdl {
    bool is_open;
    int file;
    hr_buf entry;
} hr_visualdl;

/* The first call opens FOLDER/vdlrecords.STARTED.log, and makes both if need be. */
hr_status hr_visualdl_add(hr_visualdl *log, const hr_filesystem *filesystem, const char *folder,
                          int64_t started, const char *tag, int64_t step, float value,
                          hr_error *err);
void hr_visualdl_close(hr_visualdl *log);

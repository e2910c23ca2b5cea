/* The system's libtiff, loaded on first use: Debian's needs a library under the GPL, so no wheel
 * may hold it. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

#include <tiffio.h>

/* clang-format off */
#define HR_TIFF_FUNCTIONS(X) \
    X(OpenOptionsAlloc) X(OpenOptionsFree) X(OpenOptionsSetMaxSingleMemAlloc) \
    X(OpenOptionsSetErrorHandlerExtR) X(OpenOptionsSetWarningHandlerExtR) \
    X(ClientOpenExt) X(Close) X(GetField) X(SetField) X(IsTiled) \
    X(IsCODECConfigured) X(LastDirectory) X(ReadDirectory) X(GetStrileOffset) \
    X(GetStrileByteCount) X(ReadEncodedStrip) X(ReadEncodedTile) X(ReadRGBAImageOriented)
/* clang-format on */

typedef struct hr_tiff_functions {
#define HR_TIFF_MEMBER(name) __typeof__(TIFF##name) *(name);
    HR_TIFF_FUNCTIONS(HR_TIFF_MEMBER)
} hr_tiff_functions;

/* Valid once hr_tiff_file_open() has succeeded. */
extern hr_tiff_functions hr_tiff;

/* A file in memory, at its first page. It must not be moved. */
typedef struct hr_tiff_file {
    TIFF *handle;
    hr_bytes bytes;
    uint64_t position;
    uint64_t copied;    /* bytes that libtiff has asked to have copied */
    bool ran_out;       /* libtiff asked for bytes past the end */
    bool has_warned;    /* since it was opened */
    hr_error complaint; /* the first error or damage that libtiff has reported since then */
} hr_tiff_file;

/* A file is opened for its tags first, since only that limits the memory that they take. */
typedef enum hr_tiff_use { HR_TIFF_TAGS, HR_TIFF_PIXELS } hr_tiff_use;

/* libtiff allocates no piece of more than `most_bytes`. */
hr_status hr_tiff_file_open(hr_tiff_file *file, hr_bytes bytes, hr_tiff_use use, int64_t most_bytes,
                            hr_error *err);
/* Accepts one that failed to open. */
void hr_tiff_file_close(hr_tiff_file *file);
/* For a call that has failed. */
hr_status hr_tiff_file_fail(const hr_tiff_file *file, hr_error *err);

/* Bytes in order, decompressed on the way. Messages give the cause alone, except
 * those of the file system. */
#pragma once

#include "io/files/file.h"

typedef enum hr_compression {
    HR_PLAIN,
    HR_GZIP,
    HR_ZLIB,
    HR_ZSTD,
    HR_XZ,
    HR_BZIP2,
    HR_LZ4
} hr_compression;

typedef struct hr_stream hr_stream;
struct hr_stream {
    /* Fills `into` unless it gives HR_END or fails; `*got` bytes are valid in every case. It must
     * not be called again after either. */
    hr_status (*read)(hr_stream *stream, uint8_t *into, size_t size, size_t *got, hr_error *err);
    void (*close)(hr_stream *stream);
};

/* By a file's first bytes. */
hr_compression hr_compression_of(hr_bytes head);
/* Whether they hold no control characters but those that text has. */
bool hr_is_text(hr_bytes head);

/* The file, or the bytes, must outlive the stream. */
hr_status hr_stream_open(hr_file *file, hr_compression compression, hr_stream **stream,
                         hr_error *err);
hr_status hr_stream_open_bytes(hr_bytes bytes, hr_compression compression, hr_stream **stream,
                               hr_error *err);
/* Accepts NULL. */
void hr_stream_close(hr_stream *stream);

/* Appends up to `limit` bytes. HR_END if the stream ended, HR_OK if the limit came first. */
hr_status hr_stream_append(hr_stream *stream, size_t limit, hr_buf *into, hr_error *err);

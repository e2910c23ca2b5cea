/* The compression of pages. */
#pragma once

#include "core/base/buf.h"
#include "core/base/bytes.h"

typedef enum hr_parquet_codec {
    HR_PARQUET_UNCOMPRESSED,
    HR_PARQUET_SNAPPY,
    HR_PARQUET_GZIP,
    HR_PARQUET_LZO,
    HR_PARQUET_BROTLI,
    HR_PARQUET_LZ4,
    HR_PARQUET_ZSTD,
    HR_PARQUET_LZ4_RAW,
    HR_PARQUET_UNKNOWN_CODEC
} hr_parquet_codec;

/* The libraries' states, made on first use. Zeroed is empty. */
typedef struct hr_parquet_codecs {
    void *zstd, *gzip;
} hr_parquet_codecs;

void hr_parquet_codecs_free(hr_parquet_codecs *codecs);

/* Appends the content of `stored`, which must have `size` bytes. Memory is taken only as far as the
 * data bears that size out. */
hr_status hr_parquet_inflate(hr_parquet_codecs *codecs, hr_parquet_codec codec, hr_bytes stored,
                             size_t size, hr_buf *into, hr_error *err);

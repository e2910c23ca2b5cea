/* The encodings and codecs of the Parquet writer. Each function appends to `to`. */
#pragma once

#include "tests/readers/parquet/file/writer.h"

void put(hr_buf *to, const void *data, size_t size);
void put_varint(hr_buf *to, uint64_t value);
void put_zigzag(hr_buf *to, int64_t value);
void put_packed(hr_buf *to, const uint64_t *values, size_t count, int width);
/* Repeated and packed runs, of drawn lengths. */
void put_runs(hr_buf *to, const uint64_t *values, size_t count, int width, hr_rng *rng);
/* The same after their size. */
void put_sized_runs(hr_buf *to, const uint64_t *values, size_t count, int width, hr_rng *rng);
/* In any encoding but a dictionary's. */
void put_values(hr_buf *to, hr_parquet_type type, hr_parquet_encoding encoding,
                const hr_bytes *values, size_t count, hr_rng *rng);
void put_compressed(hr_buf *to, hr_parquet_codec codec, hr_bytes content);

static inline int bit_width(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

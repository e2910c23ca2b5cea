/* The values of one page, in any encoding, as they were stored. Nulls are not among them. */
#pragma once

#include "core/base/buf.h"
#include "readers/parquet/encodings/delta.h"
#include "readers/parquet/encodings/runs.h"

typedef enum hr_parquet_type {
    HR_PARQUET_BOOLEAN,
    HR_PARQUET_INT32,
    HR_PARQUET_INT64,
    HR_PARQUET_INT96,
    HR_PARQUET_FLOAT,
    HR_PARQUET_DOUBLE,
    HR_PARQUET_BYTE_ARRAY,
    HR_PARQUET_FIXED_BYTE_ARRAY
} hr_parquet_type;

typedef enum hr_parquet_encoding {
    HR_PARQUET_PLAIN = 0,
    HR_PARQUET_PLAIN_DICTIONARY = 2,
    HR_PARQUET_RLE,
    HR_PARQUET_BIT_PACKED,
    HR_PARQUET_DELTA_BINARY_PACKED,
    HR_PARQUET_DELTA_LENGTH_BYTE_ARRAY,
    HR_PARQUET_DELTA_BYTE_ARRAY,
    HR_PARQUET_RLE_DICTIONARY,
    HR_PARQUET_BYTE_STREAM_SPLIT
} hr_parquet_encoding;

typedef struct hr_values_layout {
    int encoding;
    hr_parquet_type type;
    size_t size; /* of one value, a boolean being a byte; 0 for byte arrays */
    uint32_t dictionary_count;
    const hr_page_kernels *kernels;
} hr_values_layout;

/* Zeroed is empty. */
typedef struct hr_values {
    hr_values_layout layout; /* with RLE for all booleans, and one encoding for dictionaries */
    const uint8_t *at, *end;
    size_t stride; /* between the streams of split bytes */
    hr_runs runs;  /* booleans, or indices */
    hr_delta numbers, prefixes;
    hr_buf assembled; /* the last value, where it is nowhere whole in the page */
} hr_values;

/* HR_PAD readable bytes must follow the input. */
hr_status hr_values_start(hr_values *values, hr_values_layout layout, hr_bytes input,
                          hr_error *err);
void hr_values_free(hr_values *values);
hr_status hr_values_skip(hr_values *values, size_t count, hr_error *err);

/* Then the caller reads `runs` itself, and the two functions below are not for it. */
static inline bool hr_values_are_indices(const hr_values *values)
{
    return values->layout.encoding == HR_PARQUET_RLE_DICTIONARY;
}

/* For all but byte arrays. */
hr_status hr_values_read(hr_values *values, size_t count, void *to, hr_error *err);
/* For byte arrays, fixed or not. It may lower `*count`, but not to 0. The views last until the next
 * call, and HR_PAD readable bytes follow each. */
hr_status hr_values_view(hr_values *values, size_t *count, hr_bytes *to, hr_error *err);

/* The error for values that cannot be decoded. */
void hr_values_describe_damage(const hr_values *values, hr_error *err);
static inline hr_status hr_values_damaged(const hr_values *values, hr_error *err)
{
    hr_values_describe_damage(values, err);
    return HR_EDATA;
}

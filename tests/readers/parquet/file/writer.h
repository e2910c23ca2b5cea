/* Writes Parquet files of drawn values, in every form that the reader knows. It shares no code with
 * the reader, and aborts when out of memory. */
#pragma once

#include "core/random/rng.h"
#include "readers/parquet/file/codecs.h"
#include "readers/parquet/file/elements.h"

#define PARQUET_MOST_LISTS 2
#define PARQUET_FIXED_BYTES 5
/* The Arrow schema of one column, a fixed-size list of three float32, in pyarrow's encoding. */
extern const char parquet_triples_schema[];

typedef struct parquet_column {
    const char *name;
    hr_parquet_type type; /* a fixed byte array has PARQUET_FIXED_BYTES */
    hr_parquet_encoding encoding;
    int converted_type; /* as the format numbers them; 0 for none */
    bool is_optional;
    bool has_nulls; /* needs `is_optional` */
    bool counts;    /* its numbers are those of the rows, and not drawn */
    int lists;      /* around its values */
    int list_size;  /* 0 for drawn sizes */
    int padding;    /* so many zeros end each byte array */
    /* What was written, as a reader with the fill 0 gathers it if there is nothing to convert. */
    hr_buf values, lod[PARQUET_MOST_LISTS + 1];
} parquet_column;

typedef struct parquet_style {
    int groups, group_rows;
    int page_values; /* with an offset index, a page goes on to the end of its row */
    hr_parquet_codec codec;
    bool version_2, has_checksums, has_offset_index;
    bool packs_levels;        /* as BIT_PACKED, in version 1 */
    const char *arrow_schema; /* may be NULL */
} parquet_style;

/* The caller frees the file, and then the columns with free_parquet_columns(). */
hr_buf write_parquet(parquet_column *columns, int count, parquet_style style, hr_rng *rng);
void free_parquet_columns(parquet_column *columns, int count);

/* A style of small files, and a column of any type with any encoding that it can have. */
parquet_style draw_parquet_style(int most_rows, hr_rng *rng);
parquet_column draw_parquet_column(const char *name, hr_rng *rng);

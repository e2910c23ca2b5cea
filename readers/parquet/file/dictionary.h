/* The dictionary of a column chunk. */
#pragma once

#include "readers/parquet/file/chunk.h"

#define HR_PARQUET_MAX_DICTIONARY_VALUES (1 << 26)

/* Zeroed is empty. Once loaded it is only read, so cursors on any threads may share it. */
typedef struct hr_parquet_dictionary {
    uint32_t count;
    uint32_t stored_size; /* of a number, as in an hr_item_table */
    hr_buf values;        /* in the field's type; for bytes, the page */
    hr_buf spans;         /* for bytes: of hr_span, in `values` */
} hr_parquet_dictionary;

/* Replaces its content, and keeps its memory. It is left empty if the chunk has no dictionary. */
hr_status hr_parquet_dictionary_load(hr_parquet_dictionary *dictionary,
                                     const hr_parquet_chunk *chunk, hr_parquet_scratch *scratch,
                                     hr_error *err);
void hr_parquet_dictionary_free(hr_parquet_dictionary *dictionary);

/* The blocks of a Parquet source. Each keeps one tile, and its records point to rows of that. */
#pragma once

#include "readers/parquet/views.h"

/* The group of one of the source's parts. */
int64_t hr_parquet_group_of(const hr_parquet_table *table, int64_t part);
/* Frozen: a row's random draws are those that the first release gave it. */
uint64_t hr_parquet_row_id(const hr_row_group *group, int64_t row);

/* The source's load(), and that of its clusters. The second gives the memory that they take. */
hr_status hr_parquet_load_block(hr_table_views *views, int64_t part, hr_block *block,
                                hr_error *err);
hr_status hr_parquet_load_blocks(hr_table_views *views, const int64_t *parts,
                                 hr_block *const *blocks, size_t count, int64_t *bytes,
                                 hr_error *err);
/* The source's read(). */
hr_status hr_parquet_read_record(hr_source *source, const hr_record *record, hr_sample *sample,
                                 int slot, hr_error *err);

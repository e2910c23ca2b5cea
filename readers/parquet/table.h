/* The files of a Parquet source as one table: its row groups, and how they are cut into blocks. */
#pragma once

#include "readers/arrow/dataset.h"
#include "readers/common/inputs.h"
#include "readers/parquet/file/chunk.h"

/* A row group that has rows. A file with a problem is a group of one bad row. */
typedef struct hr_row_group {
    int64_t file, number;
    int64_t number_in_source; /* counting those without rows too */
    int64_t first_index, rows;
    int64_t block_rows;
    /* Of a mean row with all fields, needed or not. Frozen: shuffle windows end by it. */
    int64_t row_bytes;
    _Atomic(hr_buf *) *page_starts; /* by field; each NULL until it is first asked for */
} hr_row_group;

typedef struct hr_parquet_table {
    hr_source *source;
    hr_dataset dataset;
    hr_inputs inputs;
    hr_parquet_footer *footers; /* by file */
    hr_row_group *groups;
    int64_t group_count;
    /* By group, each with the total at its end. */
    int64_t *first_part, *first_index;
    double bytes; /* of all rows, by their `row_bytes` */
} hr_parquet_table;

/* Rows of one group, counted from its start. */
typedef struct hr_row_range {
    int64_t first, count;
} hr_row_range;

/* Reads the footers, and sets the source's fields, classes and count. `examine` must call
 * hr_parquet_table_examine(). Close the table after a failure too. */
hr_status hr_parquet_table_open(hr_parquet_table *table, const hr_source_request *request,
                                hr_examine_fn examine, hr_error *err);
hr_status hr_parquet_table_examine(hr_parquet_table *table, int64_t file, hr_bytes head,
                                   hr_error *err);
void hr_parquet_table_close(hr_parquet_table *table);

/* NULL for a group of a good file. */
static inline const hr_error *hr_row_group_problem(const hr_parquet_table *table,
                                                   const hr_row_group *group)
{
    return table->inputs.items[group->file].problem;
}

/* The rows of one of the group's blocks. */
static inline hr_row_range hr_row_group_block(const hr_row_group *group, int64_t number)
{
    int64_t first = number * group->block_rows;
    return (hr_row_range){first, HR_MIN(group->block_rows, group->rows - first)};
}

/* False if the group's file has no column for that field. */
bool hr_parquet_table_chunk(const hr_parquet_table *table, const hr_row_group *group, int field,
                            hr_parquet_chunk *chunk);
/* About what a field's values take in a mean row of the group, once they are decoded. */
int64_t hr_parquet_table_field_bytes(const hr_parquet_table *table, const hr_row_group *group,
                                     int field);
/* What hr_parquet_list_pages() gives for a field's chunk, which is kept until the table closes. It
 * is empty if the chunk is too damaged to be listed. */
hr_status hr_parquet_table_pages(const hr_parquet_table *table, const hr_row_group *group,
                                 int field, hr_parquet_scratch *scratch, const hr_buf **starts,
                                 hr_error *err);

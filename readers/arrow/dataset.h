/* Files of columns, such as Parquet's, as one table. It decides the source's fields and classes,
 * and says where each file has each field. It reads no file, and once open it does not change. */
#pragma once

#include "core/source/source.h"
#include "readers/arrow/gather.h"
#include "readers/arrow/widen.h"

/* What a reader has learnt about one file. */
typedef struct hr_shard_schema {
    /* A struct, with the file's metadata. NULL for a file that is bad or empty. */
    const struct ArrowSchema *schema;
    int64_t rows;
} hr_shard_schema;

/* Where one file has one field. */
typedef struct hr_shard_field {
    /* In the file's own type. NULL if the file has no such column: hr_dataset_make_up() then gives
     * the values. */
    const hr_arrow_column *column;
    int leaf; /* its place among those that hr_arrow_columns() gives; else -1 */
    /* The column's values are the field's as they are. Otherwise see hr_dataset_convert(). */
    bool is_exact;
    hr_widening widening;
} hr_shard_field;

/* All of its memory is in the source's arena. */
typedef struct hr_dataset {
    hr_strings wanted, drop; /* these three are options */
    double fill;
    /* By field, for hr_gathered's `column`. They have no hops. */
    const hr_arrow_column *columns;
    /* By file, and then by field. NULL for a file without a schema. */
    const hr_shard_field *const *shards;
    const bool *needed; /* by field; NULL for all, until hr_dataset_choose_fields() */
    /* The rest is private. */
    hr_source *source;
    const char *format;
    const hr_path *paths;
    size_t files;
    const int64_t *rows;               /* by file */
    struct hr_dataset_origin *origins; /* by field */
} hr_dataset;

/* Entries of the option table of a reader whose struct `type` has an hr_dataset `member`. */
#define HR_DATASET_OPTIONS(source_type, member)                                                  \
    {.name = "columns",                                                                          \
     .help = "The columns to read, in this order; a struct's members are named `struct.member` " \
             "(those that the chain needs)",                                                     \
     .type = HR_OPT_STRINGS,                                                                     \
     .offset = offsetof(source_type, member) + offsetof(hr_dataset, wanted),                     \
     .flags = HR_POSITIONAL | HR_VARIADIC},                                                      \
        {.name = "drop",                                                                         \
         .help = "Columns to leave out",                                                         \
         .type = HR_OPT_STRINGS,                                                                 \
         .offset = offsetof(source_type, member) + offsetof(hr_dataset, drop)},                  \
    {                                                                                            \
        .name = "fill",                                                                          \
        .help = "What a null number becomes. Where its type cannot hold this, the row is bad",   \
        .type = HR_OPT_FLOAT,                                                                    \
        .offset = offsetof(source_type, member) + offsetof(hr_dataset, fill), .def = "nan"       \
    }

/* For the format's is_by_product(): a license or, as in pyarrow, a name that starts with `_`. */
bool hr_dataset_is_by_product(const char *below);

/* Sets the source's fields and classes. `shards` has an entry for each of the request's paths, and
 * is not needed afterwards. `format` is the reader's name, for advice. Fails if the files' columns
 * cannot be unified. */
hr_status hr_dataset_open(hr_dataset *dataset, hr_source *source, const hr_source_request *request,
                          const char *format, const hr_shard_schema *shards, hr_error *err);
/* For the source's choose_fields(). Fails if a needed field would make all rows of a file bad. */
hr_status hr_dataset_choose_fields(hr_dataset *dataset, const bool *needed, hr_error *err);
/* For the source's set_attributes(). */
hr_status hr_dataset_set_attributes(const hr_dataset *dataset, hr_binder *binder, int slot,
                                    hr_error *err);

/* These two append to `to`, whose `column` is the field's, whose fill is set, and which is not
 * `unneeded`. */

/* Rows of a field that the file has no column for: its partition's value, or nulls. */
hr_status hr_dataset_make_up(const hr_dataset *dataset, int64_t file, int field, int64_t rows,
                             hr_gathered *to, hr_error *err);
/* The `rows` in `from`, which were gathered in the file's own type and without a fill. */
hr_status hr_dataset_convert(const hr_shard_field *how, const hr_gathered *from, int64_t rows,
                             hr_gathered *to, hr_error *err);

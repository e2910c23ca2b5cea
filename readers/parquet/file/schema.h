/* From a Parquet schema to fields, by way of the Arrow schema that pyarrow would give it. */
#pragma once

#include "readers/arrow/columns.h"
#include "readers/parquet/file/elements.h"

/* A field has at most this many levels and dimensions. */
#define HR_PARQUET_MAX_LISTS (HR_MAX_LOD + HR_MAX_RANK)

/* How a stored value becomes the field's. */
typedef enum hr_parquet_conversion {
    HR_PARQUET_AS_STORED,
    HR_PARQUET_NARROWED,
    HR_PARQUET_NANOSECONDS,
    HR_PARQUET_DECIMAL,
    HR_PARQUET_ALL_NULL,
    HR_PARQUET_BYTES
} hr_parquet_conversion;

/* One of the lists around a column's values. */
typedef struct hr_parquet_list {
    int filled;   /* the definition level from which it has an item */
    int level;    /* the LoD level that it makes, or -1 for a dimension */
    int64_t size; /* of a dimension */
} hr_parquet_list;

typedef struct hr_parquet_column {
    int leaf; /* its place among a row group's chunks; -1 if it cannot be a field */
    const char *name;
    hr_parquet_type type;
    hr_parquet_conversion conversion;
    uint32_t stored_size; /* of a value; 0 for byte arrays */
    uint32_t item_size;   /* of the field's type */
    int32_t scale;        /* of a decimal */
    int lod_levels;
    int max_definition, max_repetition;
    const hr_parquet_list *lists; /* one for each repetition level, outermost first */
} hr_parquet_column;

/* All of it lies in one arena. */
typedef struct hr_parquet_schema {
    /* A struct of the columns, with the file's metadata and no `release`. Decimals are float64. */
    struct ArrowSchema arrow;
    /* What hr_arrow_columns() makes of that: the field of each column, or its problem. */
    const hr_arrow_column *fields;
    const hr_parquet_column *columns; /* in the same order */
    int column_count;
} hr_parquet_schema;

/* `stored` is the Arrow schema of the table that was written, or NULL. */
hr_status hr_parquet_schema_make(hr_parquet_schema *schema, const hr_parquet_element *root,
                                 const struct ArrowSchema *stored, hr_arena *arena, hr_error *err);

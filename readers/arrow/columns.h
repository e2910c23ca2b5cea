/* From an Arrow schema to fields. Each leaf of the schema is a column, reached by a path of hops.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/buf.h"
#include "core/step/field.h"

#include <headrace/arrow.h>

typedef enum hr_hop_kind {
    HR_HOP_MEMBER, /* of a struct */
    HR_HOP_DICTIONARY,
    HR_HOP_RUNS,
    HR_HOP_LIST,
    HR_HOP_LIST_VIEW,
    HR_HOP_FIXED_LIST,
    /* The rest end a path. */
    HR_HOP_NULLS,
    HR_HOP_BITS,
    HR_HOP_NUMBERS,
    HR_HOP_DECIMALS,
    HR_HOP_BYTES,
    HR_HOP_BYTES_VIEW,
    HR_HOP_FIXED_BYTES
} hr_hop_kind;

typedef struct hr_hop {
    hr_hop_kind kind;
    hr_dtype dtype; /* of its numbers, offsets, indices or run ends */
    int64_t size;  /* of a fixed list, fixed bytes or a decimal; of a struct, the member's number */
    int level;     /* the LoD level that it makes, or -1 */
    int32_t scale; /* of a decimal */
} hr_hop;

/* What the integers of a column count. Zeroed unless they are times. */
typedef struct hr_time_unit {
    char kind; /* as in Arrow's formats: 'd' dates, 't' times of day, 's' stamps, 'D' durations */
    int64_t ticks_a_day;
} hr_time_unit;

typedef struct hr_arrow_column {
    hr_field field;
    const hr_hop *hops;
    const char *problem; /* why it cannot be a field, or NULL */
    hr_time_unit time;
    int structs;   /* how many it lies in, with that of the table */
    bool is_bytes; /* its values are strings or binaries, not numbers */
    bool is_text;  /* they are strings */
} hr_arrow_column;

/* The hop that ends the path of a column without a problem. */
static inline const hr_hop *hr_arrow_leaf(const hr_arrow_column *column)
{
    const hr_hop *hop = column->hops;
    while (hop->kind < HR_HOP_NULLS) hop++;
    return hop;
}

/* Appends an hr_arrow_column for each leaf. They point into `arena`, not into the schema. */
hr_status hr_arrow_columns(const struct ArrowSchema *schema, hr_arena *arena, hr_buf *columns,
                           hr_error *err);

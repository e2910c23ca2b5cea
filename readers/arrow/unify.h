/* The columns of several files as those of one table, by the rules of pyarrow's permissive
 * promotion: any order, wider numbers, finer times, and nulls for what a file lacks. */
#pragma once

#include "core/base/string_table.h"
#include "readers/arrow/columns.h"
#include "readers/arrow/widen.h"

typedef struct hr_unified_column {
    hr_arrow_column column; /* without hops; `problem` is that of any one file */
    const char *conflict;   /* why its files do not agree, or NULL */
    const char *doubt;      /* how they differ in meaning though not in type, or NULL */
    const char *typed_by;   /* the path of the file that gave it its type, or its problem */
    const char *struct_in;  /* the path of a file in which it is a struct, or NULL */
    size_t seen_in;         /* the number of the last file that has it, from 1 */
    bool is_null;           /* no file has a type for its values */
} hr_unified_column;

/* Start with `{.arena = arena}`, and free `columns`. */
typedef struct hr_unified {
    hr_arena *arena;
    hr_buf columns; /* of hr_unified_column, in the order in which they first came */
    hr_string_table names;
    size_t files;
} hr_unified;

/* Adds the columns of one file. Their texts and `path` must last. */
hr_status hr_unify(hr_unified *unified, const hr_arrow_column *columns, size_t count,
                   const char *path, hr_error *err);
/* NULL if there is none. It moves when a column is added. */
hr_unified_column *hr_unified_find(const hr_unified *unified, hr_bytes name);

/* How a file's values become those of the unified column. `from` is 0 if they are all null. */
hr_widening hr_widening_of(const hr_arrow_column *own, const hr_arrow_column *unified);

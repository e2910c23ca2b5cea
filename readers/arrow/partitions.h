/* Hive's partitions: folders named KEY=VALUE, which stand for a column that their files lack. */
#pragma once

#include "core/source/source.h"

typedef struct hr_partition_key {
    hr_field field;         /* int32 if every value is one, float64 with nulls; else bytes */
    const hr_bytes *values; /* by file, as the field holds them; `data` is NULL for a null */
    /* It lies above the folder that was named, and all files agree in it or some lack it. So it
     * is more likely the name of a run or of one chosen partition than a column. */
    bool is_incidental;
} hr_partition_key;

/* Appends an hr_partition_key for each key, which points into `arena`. */
hr_status hr_partitions_find(const hr_path *paths, size_t count, hr_arena *arena, hr_buf *keys,
                             hr_error *err);

/* One row of a column that was gathered into plain values with LoD offsets. */
#pragma once

#include "core/step/field.h"
#include "core/step/sample.h"

/* The bytes of a fixed row, or of one item of a ragged one. */
static inline size_t hr_field_unit(const hr_field *field)
{
    int ragged = field->lod_levels > 0;
    size_t unit = 0;
    (void)hr_shape_bytes(field->dtype, field->shape + ragged, field->rank - ragged, &unit);
    return unit;
}

/* The offsets of `count` sequences, from 0. */
static inline bool hr_view_level(hr_sample *sample, const int64_t *offsets, int64_t count,
                                 hr_offsets *level)
{
    int64_t *own = hr_sample_scratch(sample, (size_t)(count + 1) * sizeof *own);
    for (int64_t i = 0; own && i <= count; i++) own[i] = offsets[i] - offsets[0];
    *level = (hr_offsets){own, (size_t)count + 1};
    return own != NULL;
}

/* Follows the rows from `*first` to `*end` down to their items, and gives the value its inner
 * offsets. False when out of memory. */
static inline bool hr_view_levels(const int64_t *const *lod, int levels, int64_t *first,
                                  int64_t *end, hr_sample *sample, hr_value *value)
{
    for (int level = 0; level < levels; level++) {
        const int64_t *offsets = lod[level];
        if (level &&
            !hr_view_level(sample, offsets + *first, *end - *first, value->inner + level - 1))
            return false;
        *first = offsets[*first];
        *end = offsets[*end];
    }
    return true;
}

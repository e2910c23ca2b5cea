/* A column of the numbers of classes is named as in "class_id(town)", so that the statistics of the
 * values are not taken for those of their numbers. */
#pragma once

#include "core/base/span.h"
#include "core/step/columns.h"

#define HR_CLASS_COLUMN "class_id("

static inline hr_status hr_name_class_column(hr_binder *binder, int slot, const char *values,
                                             hr_error *err)
{
    const char **name = hr_arena_alloc(hr_bind_arena(binder), sizeof *name);
    if (name) *name = hr_arena_printf(hr_bind_arena(binder), HR_CLASS_COLUMN "%s)", values);
    if (!name || !*name) return hr_no_memory(err);
    hr_bind_name_columns(binder, slot, (hr_strings){name, 1});
    return HR_OK;
}

static inline bool hr_is_class_column(const char *name)
{
    return hr_starts_with(hr_text_bytes(name), HR_CLASS_COLUMN, strlen(HR_CLASS_COLUMN));
}

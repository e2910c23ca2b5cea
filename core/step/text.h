/* Fields of bytes that are meant as UTF-8 text. The mark changes no batch and no state: it tells
 * another language which of its types a field becomes. Nothing has checked the bytes. */
#pragma once

#include "core/step/parser.h"

/* The attribute, whose number is 1 for text. It is public, through hr_reader_property(). */
#define HR_TEXT "text"

/* Bytes, or lists of them. */
static inline bool hr_field_holds_strings(const hr_field *field)
{
    return field->dtype == HR_UINT8 && field->rank == 1 && field->lod_levels > 0;
}

static inline bool hr_bind_is_text(const hr_binder *binder, int slot)
{
    const hr_attribute *mark = hr_bind_attribute(binder, slot, HR_TEXT);
    return mark && mark->number == 1;
}

static inline hr_status hr_bind_set_text(hr_binder *binder, int slot, bool is_text, hr_error *err)
{
    if (is_text == hr_bind_is_text(binder, slot)) return HR_OK;
    return hr_bind_set_attribute(
        binder, slot, (hr_attribute){HR_TEXT, .number = is_text, .is_public = true}, err);
}

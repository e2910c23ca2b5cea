#include "core/step/columns.h"

#include "core/step/binder.h"

void hr_bind_name_columns(hr_binder *binder, int slot, hr_strings names)
{
    binder->lineage[slot].columns = (hr_column_names){.given = names, .count = names.count};
}

/* Of a field of a fixed shape. */
static size_t count_elements(const hr_field *field)
{
    size_t bytes = 0;
    hr_field_is_fixed(field, &bytes);
    return bytes / hr_item_size(field->dtype);
}

void hr_bind_join_columns(hr_binder *binder, int slot, hr_slots parts)
{
    binder->lineage[slot].columns =
        (hr_column_names){.parts = parts, .count = count_elements(&binder->fields[slot])};
}

static hr_status join_names(hr_binder *binder, hr_slots parts, const char **names, hr_error *err)
{
    for (int i = 0; i < parts.count; i++) {
        size_t count = count_elements(&binder->fields[parts.items[i]]);
        hr_strings own = {0};
        hr_status rc = count ? hr_bind_columns(binder, parts.items[i], &own, err) : HR_OK;
        if (rc) return rc;
        for (size_t k = 0; k < count; k++) *names++ = own.items[k % own.count];
    }
    return HR_OK;
}

static hr_status number_names(hr_binder *binder, const hr_field *field, const char **names,
                              hr_error *err)
{
    size_t count = hr_field_columns(field);
    for (size_t i = 0; i < count; i++) {
        names[i] =
            count == 1 ? field->name : hr_arena_printf(&binder->arena, "%s[%zu]", field->name, i);
        if (!names[i]) return hr_no_memory(err);
    }
    return HR_OK;
}

hr_status hr_bind_columns(hr_binder *binder, int slot, hr_strings *names, hr_error *err)
{
    const hr_field *field = &binder->fields[slot];
    hr_column_names known = binder->lineage[slot].columns;
    size_t count = hr_field_columns(field);
    if (count > HR_MAX_NAMED_COLUMNS)
        return hr_fail(err, HR_EINVAL, "%s has more than %d columns", hr_field_text(field).text,
                       HR_MAX_NAMED_COLUMNS);
    /* The field has been reshaped since. */
    if (known.count != count) known = (hr_column_names){0};
    *names = known.given.count ? known.given : binder->lineage[slot].resolved;
    if (names->count) return HR_OK;
    const char **items = hr_arena_calloc(&binder->arena, count, sizeof *items);
    if (!items) return hr_no_memory(err);
    hr_status rc = known.parts.count ? join_names(binder, known.parts, items, err)
                                     : number_names(binder, field, items, err);
    if (!rc) *names = binder->lineage[slot].resolved = (hr_strings){items, count};
    return rc;
}

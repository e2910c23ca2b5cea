#include "readers/arrow/unify.h"

static bool is_all_null(const hr_arrow_column *column)
{
    return hr_arrow_leaf(column)->kind == HR_HOP_NULLS;
}

static bool have_one_shape(const hr_field *a, const hr_field *b)
{
    return a->rank == b->rank && a->lod_levels == b->lod_levels &&
           memcmp(a->shape, b->shape, sizeof a->shape) == 0;
}

/* Nulls may stand for anything, but the lists around them must be there. */
static bool can_stand_for(const hr_field *nulls, const hr_field *other)
{
    bool has_dimensions = nulls->rank > (nulls->lod_levels > 0);
    return has_dimensions ? have_one_shape(nulls, other) : nulls->lod_levels <= other->lod_levels;
}

static bool widen_to_hold(hr_arrow_column *to, const hr_arrow_column *own)
{
    hr_dtype wider = hr_wider_dtype(to->field.dtype, own->field.dtype);
    if (!wider || !have_one_shape(&to->field, &own->field) || to->time.kind != own->time.kind ||
        to->is_bytes != own->is_bytes)
        return false;
    to->field.dtype = wider;
    to->is_text &= own->is_text;
    to->time.ticks_a_day = HR_MAX(to->time.ticks_a_day, own->time.ticks_a_day);
    return true;
}

static void take_type(hr_unified_column *to, const hr_arrow_column *own, const char *path)
{
    to->column = *own;
    to->column.hops = NULL;
    to->typed_by = path;
    to->is_null = !own->problem && is_all_null(own);
}

/* False if the two cannot be one. */
static bool merge(hr_unified_column *to, const hr_arrow_column *own, const char *path)
{
    if (own->problem || (to->is_null && can_stand_for(&to->column.field, &own->field))) {
        take_type(to, own, path);
        return true;
    }
    if (is_all_null(own)) return can_stand_for(&own->field, &to->column.field);
    return !to->is_null && widen_to_hold(&to->column, own);
}

static const char *time_text(const hr_arrow_column *column)
{
    switch (column->time.kind) {
    case 'd': return " (dates)";
    case 't': return " (times of day)";
    case 's': return " (timestamps)";
    case 'D': return " (durations)";
    default: return "";
    }
}

hr_unified_column *hr_unified_find(const hr_unified *unified, hr_bytes name)
{
    int64_t number = hr_string_table_find(&unified->names, name);
    return number < 0 ? NULL : HR_BUF_ITEMS(unified->columns, hr_unified_column) + number;
}

/* A column of one file may be a struct in another, as when it is null throughout the one. A dot in
 * a name alone makes no struct. */
static void relate_to_structs(hr_unified *unified)
{
    for (size_t c = 0; c < unified->names.count; c++) {
        const hr_unified_column *member = HR_BUF_ITEMS(unified->columns, hr_unified_column) + c;
        hr_bytes name = unified->names.strings[c];
        for (size_t size = 0; size < name.size; size++) {
            if (name.data[size] != '.') continue;
            hr_unified_column *outer = hr_unified_find(unified, (hr_bytes){name.data, size});
            if (outer && outer->column.structs < member->column.structs)
                outer->struct_in = member->typed_by;
        }
    }
}

/* The first release read columns that make the same field as one, whatever they mean. */
static hr_status disagree(hr_unified *unified, hr_unified_column *to, const hr_arrow_column *own,
                          const char *path, hr_error *err)
{
    const hr_field *field = &to->column.field;
    to->column.is_text = false;
    bool is_alike = field->dtype == own->field.dtype && have_one_shape(field, &own->field);
    const char **why = is_alike ? &to->doubt : &to->conflict;
    if (!*why)
        *why = hr_arena_printf(unified->arena, "%s: has %s%s, but %s has %s%s", path,
                               hr_field_text(&own->field).text, time_text(own), to->typed_by,
                               hr_field_text(field).text, time_text(&to->column));
    return *why ? HR_OK : hr_no_memory(err);
}

static hr_status add_column(hr_unified *unified, const hr_arrow_column *own, const char *path,
                            hr_error *err)
{
    hr_bytes name = hr_text_bytes(own->field.name);
    hr_unified_column *to = hr_unified_find(unified, name);
    hr_status rc = HR_OK;
    if (!to) {
        to = hr_buf_extend(&unified->columns, sizeof *to);
        if (!to || !hr_string_table_append(&unified->names, unified->arena, name))
            return hr_no_memory(err);
        *to = (hr_unified_column){0};
        take_type(to, own, path);
    } else if (to->seen_in == unified->files) {
        to->column.problem = "there twice";
        to->typed_by = path;
    } else if (!to->column.problem && !merge(to, own, path)) {
        rc = disagree(unified, to, own, path, err);
    }
    to->seen_in = unified->files;
    return rc;
}

hr_status hr_unify(hr_unified *unified, const hr_arrow_column *columns, size_t count,
                   const char *path, hr_error *err)
{
    size_t known = unified->names.count;
    unified->files++;
    hr_status rc = HR_OK;
    for (size_t c = 0; c < count && !rc; c++) rc = add_column(unified, &columns[c], path, err);
    if (!rc && known && unified->names.count > known) relate_to_structs(unified);
    return rc;
}

hr_widening hr_widening_of(const hr_arrow_column *own, const hr_arrow_column *unified)
{
    hr_widening how = {own->field.dtype, unified->field.dtype, 1};
    if (is_all_null(own)) how.from = 0;
    if (own->time.kind && own->time.kind == unified->time.kind)
        how.factor = unified->time.ticks_a_day / own->time.ticks_a_day;
    return how;
}

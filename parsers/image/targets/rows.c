#include "parsers/image/targets/rows.h"

/* A value that is being filled. */
typedef struct object_rows {
    const hr_field *field;
    hr_value value;
    uint8_t *data;
    int64_t *offsets;
    size_t count;
} object_rows;

static bool is_nested(const hr_field *field)
{
    return field->lod_levels > 1;
}

int64_t hr_object_count(const hr_field *field, const hr_value *value)
{
    return is_nested(field) ? (int64_t)value->inner[0].count - 1 : value->shape[0];
}

static bool start(object_rows *rows, const hr_field *field, const hr_value *like, size_t most_bytes,
                  int64_t most_objects, hr_arena *arena)
{
    *rows = (object_rows){.field = field, .value = *like};
    rows->value.data = rows->data = hr_arena_alloc(arena, most_bytes);
    rows->value.size = 0;
    rows->value.shape[0] = 0;
    rows->offsets = hr_arena_calloc(arena, (size_t)most_objects + 1, sizeof *rows->offsets);
    return rows->data && rows->offsets;
}

static void add(object_rows *rows, const hr_value *from, const bool *kept)
{
    const int64_t *offsets = is_nested(rows->field) ? from->inner[0].items : NULL;
    size_t row_bytes = from->shape[0] ? from->size / (size_t)from->shape[0] : 0;
    for (int64_t i = 0, count = hr_object_count(rows->field, from); i < count; i++) {
        if (kept && !kept[i]) continue;
        int64_t first = offsets ? offsets[i] : i, length = offsets ? offsets[i + 1] - first : 1;
        size_t bytes = (size_t)length * row_bytes;
        if (bytes)
            memcpy(rows->data + rows->value.size,
                   (const uint8_t *)from->data + (size_t)first * row_bytes, bytes);
        rows->value.size += bytes;
        rows->offsets[++rows->count] = rows->value.shape[0] += length;
    }
    if (offsets) rows->value.inner[0] = (hr_offsets){rows->offsets, rows->count + 1};
}

bool hr_objects_keep(const hr_field *field, hr_value *value, const bool *kept, hr_arena *arena)
{
    object_rows rows;
    if (!start(&rows, field, value, value->size, hr_object_count(field, value), arena))
        return false;
    add(&rows, value, kept);
    *value = rows.value;
    return true;
}

bool hr_objects_append(const hr_field *field, hr_value *value, const hr_value *more,
                       hr_arena *arena)
{
    object_rows rows;
    if (!start(&rows, field, value->shape[0] ? value : more, value->size + more->size,
               hr_object_count(field, value) + hr_object_count(field, more), arena))
        return false;
    add(&rows, value, NULL);
    add(&rows, more, NULL);
    *value = rows.value;
    return true;
}

#include "pipeline/cache/sample_codec.h"

static size_t rounded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static size_t put(uint8_t *to, size_t at, const void *data, size_t size)
{
    if (to && size) {
        memcpy(to + at, data, size);
        memset(to + at + size, 0, rounded(size) - size);
    }
    return at + rounded(size);
}

size_t hr_sample_encode(const hr_sample *sample, hr_slots slots, uint8_t *to)
{
    size_t at = 0;
    for (int i = 0; i < slots.count; i++) {
        const hr_field *field = &sample->fields[slots.items[i]];
        const hr_value *value = &sample->values[slots.items[i]];
        for (int d = 0; d < field->rank; d++)
            if (field->shape[d] == HR_VARIES) at = put(to, at, &value->shape[d], 8);
        for (int level = 0; level < field->lod_levels - 1; level++) {
            const hr_offsets *inner = &value->inner[level];
            uint64_t count = inner->count;
            at = put(to, at, &count, 8);
            at = put(to, at, inner->items, inner->count * 8);
        }
        at = put(to, at, value->data, value->size);
    }
    return at;
}

/* NULL if there are not so many. */
static const void *take(hr_bytes *rest, size_t size)
{
    if (size > rest->size || rounded(size) > rest->size) return NULL;
    const uint8_t *start = rest->data;
    *rest = (hr_bytes){start + rounded(size), rest->size - rounded(size)};
    return start;
}

static bool decode_value(hr_bytes *rest, const hr_field *field, hr_value *value)
{
    for (int d = 0; d < field->rank; d++) {
        const int64_t *size = field->shape[d] == HR_VARIES ? take(rest, 8) : &field->shape[d];
        if (!size) return false;
        value->shape[d] = *size;
    }
    hr_tensor nesting = {
        .rank = 1, .shape = {value->shape[0]}, .lod_levels = field->lod_levels - 1};
    for (int level = 0; level < nesting.lod_levels; level++) {
        const uint64_t *count = take(rest, 8);
        if (!count || !*count || *count > rest->size / 8) return false;
        value->inner[level] = (hr_offsets){take(rest, *count * 8), *count};
        nesting.lod[level] = value->inner[level];
    }
    if (nesting.lod_levels > 0 && hr_tensor_check_lod(&nesting, NULL) != HR_OK) return false;
    if (!hr_shape_bytes(field->dtype, value->shape, field->rank, &value->size)) return false;
    value->data = take(rest, value->size);
    return value->data != NULL;
}

bool hr_sample_decode(hr_bytes encoded, hr_slots slots, hr_sample *sample)
{
    for (int i = 0; i < slots.count; i++)
        if (!decode_value(&encoded, &sample->fields[slots.items[i]],
                          &sample->values[slots.items[i]]))
            return false;
    return encoded.size == 0;
}

/* What the steps that turn one field into another of the same name have in common. */
#pragma once

#include "core/step/parser.h"
#include "parsers/tensor/convert.h"

static inline bool hr_is_listed(hr_strings names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0) return true;
    return false;
}

static inline size_t hr_value_count(const hr_sample *sample, int slot)
{
    return sample->values[slot].size / hr_item_size(sample->fields[slot].dtype);
}

/* Gives slot `to` the levels of LoD within the sample that `from` has. */
static inline void hr_keep_inner(hr_sample *sample, int to, int from)
{
    for (int level = 0; level + 1 < sample->fields[to].lod_levels; level++)
        sample->values[to].inner[level] = sample->values[from].inner[level];
}

/* Memory for `output`, with the shape and LoD of `input`. NULL when out of memory. */
static inline void *hr_output_like(hr_sample *sample, int output, int input)
{
    int64_t shape[HR_MAX_RANK];
    memcpy(shape, sample->values[input].shape, sizeof shape);
    hr_keep_inner(sample, output, input);
    return hr_sample_output(sample, output, shape);
}

static inline bool hr_field_is_numbers(const hr_field *field)
{
    return !hr_field_is_bytes(field);
}

/* Makes `output` the same memory as `input`, with the same shape and LoD. */
static inline void hr_pass_on(hr_sample *sample, int output, int input)
{
    sample->values[output] = sample->values[input];
}

static inline bool hr_field_is_sequence(const hr_field *field)
{
    return field->lod_levels > 0;
}

/* The steps of a sequence: its outermost pieces. */
static inline int64_t hr_value_length(const hr_sample *sample, int slot)
{
    const hr_value *value = &sample->values[slot];
    if (sample->fields[slot].lod_levels > 1) return (int64_t)value->inner[0].count - 1;
    return sample->fields[slot].rank ? value->shape[0] : 1;
}

/* For a step that computes in one type, whatever its input's. */
typedef struct hr_typed_input {
    int slot;
    hr_conversion conversion;
    hr_convert_kernel *kernel;
} hr_typed_input;

/* Call it once `input->slot` is bound. */
static inline void hr_typed_input_init(hr_typed_input *input, hr_binder *binder, hr_dtype dtype)
{
    input->conversion = hr_cast_conversion(hr_bind_field(binder, input->slot)->dtype, dtype);
    input->kernel = hr_convert_select(&input->conversion, hr_bind_settings(binder)->cpu);
}

/* The elements in that type, aligned. NULL when out of memory. */
static inline const void *hr_typed_input_read(const hr_typed_input *input, hr_sample *sample,
                                              size_t *count)
{
    const void *data = sample->values[input->slot].data;
    size_t item_size = hr_item_size(input->conversion.to);
    *count = hr_value_count(sample, input->slot);
    if (input->conversion.from == input->conversion.to && data &&
        ((uintptr_t)data & (item_size - 1)) == 0)
        return data;
    void *converted = hr_sample_scratch(sample, *count * item_size);
    if (converted) input->kernel(&input->conversion, converted, data, *count);
    return converted;
}

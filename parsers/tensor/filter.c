#include "parsers/tensor/transform.h"

#include <math.h>

typedef struct filter {
    int64_t min_length, max_length;
    hr_floats min, max, values; /* lists, to tell whether they were given */
    bool finite;
    hr_typed_input input;
    int output;
    double low, high;
    bool reads_values;
} filter;

/* A bound as the field's own type holds it, so that min=0.1 keeps a float32 0.1. */
static double as_stored(double bound, hr_dtype dtype)
{
    if (!hr_dtype_is_float(dtype)) return bound;
    uint64_t stored = 0;
    hr_store_number(dtype, bound, &stored);
    return hr_load_number(dtype, &stored);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    filter *step = state;
    step->reads_values = step->min.count || step->max.count || step->values.count || step->finite;
    if (!step->reads_values && !step->min_length && !step->max_length)
        return hr_fail(err, HR_EINVAL, "give min_length, max_length, min, max, values or finite");
    if (step->min.count > 1 || step->max.count > 1)
        return hr_fail(err, HR_EINVAL, "min and max take one number each");
    hr_status status =
        step->reads_values
            ? hr_bind_input(binder, hr_field_is_numbers, "numbers", &step->input.slot, err)
            : hr_bind_input(binder, hr_field_is_sequence, "ragged", &step->input.slot, err);
    if (status) return status;
    hr_typed_input_init(&step->input, binder, HR_FLOAT64);
    const hr_field *field = hr_bind_field(binder, step->input.slot);
    step->low = step->min.count ? as_stored(step->min.items[0], field->dtype) : -INFINITY;
    step->high = step->max.count ? as_stored(step->max.items[0], field->dtype) : INFINITY;
    if (step->low > step->high || (step->max_length && step->min_length > step->max_length))
        return hr_fail(err, HR_EINVAL, "the minimum is above the maximum, so nothing would pass");
    double *values = hr_arena_calloc(hr_bind_arena(binder), step->values.count, sizeof *values);
    if (!values) return hr_no_memory(err);
    for (size_t i = 0; i < step->values.count; i++)
        values[i] = as_stored(step->values.items[i], field->dtype);
    step->values.items = values;
    return hr_bind_output_like(binder, step->input.slot, field, &step->output, err);
}

static bool passes(const filter *step, double value)
{
    if (!(value >= step->low && value <= step->high) || (step->finite && isinf(value)))
        return false;
    for (size_t i = 0; i < step->values.count; i++)
        if (value == step->values.items[i]) return true;
    return !step->values.count;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const filter *step = state;
    int64_t length = hr_value_length(sample, step->input.slot);
    if (length < step->min_length || (step->max_length && length > step->max_length))
        return HR_DROP;
    if (step->reads_values) {
        size_t count;
        const double *values = hr_typed_input_read(&step->input, sample, &count);
        if (!values) return hr_no_memory(err);
        for (size_t i = 0; i < count; i++)
            if (!passes(step, values[i])) return HR_DROP;
    }
    hr_pass_on(sample, step->output, step->input.slot);
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "min_length",
     .help = "The fewest steps of a sequence",
     .type = HR_OPT_INT,
     .offset = offsetof(filter, min_length),
     .max = 0x1p53},
    {.name = "max_length",
     .help = "The most steps of a sequence",
     .type = HR_OPT_INT,
     .offset = offsetof(filter, max_length),
     .min = 1,
     .max = 0x1p53},
    {.name = "min",
     .help = "Every element must be at least this",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(filter, min)},
    {.name = "max",
     .help = "Every element must be at most this",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(filter, max)},
    {.name = "values",
     .help = "Every element must be one of these",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(filter, values),
     .min = -0x1p53 + 1,
     .max = 0x1p53 - 1},
    {.name = "finite",
     .help = "No element may be NaN or infinite",
     .type = HR_OPT_BOOL,
     .offset = offsetof(filter, finite),
     .def = "false"},
    {0},
};

const hr_parser hr_parser_filter = {
    .name = "filter",
    .help = "Keeps only the samples whose field meets every condition",
    .options = options,
    .state_size = sizeof(filter),
    .filters = true,
    .elementwise = true,
    .bind = bind,
    .parse = parse,
};

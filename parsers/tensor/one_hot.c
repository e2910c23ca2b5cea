#include "parsers/tensor/transform.h"

typedef struct one_hot {
    int64_t classes;
    hr_dtype dtype;
    hr_typed_input input;
    int output;
    uint64_t one; /* in `dtype` */
} one_hot;

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    one_hot *step = state;
    hr_status status =
        hr_bind_input(binder, hr_field_is_numbers, "numbers", &step->input.slot, err);
    if (status) return status;
    hr_typed_input_init(&step->input, binder, HR_FLOAT64);
    hr_store_number(step->dtype, 1, &step->one);
    hr_field field = *hr_bind_field(binder, step->input.slot);
    if (field.rank + 1 >= HR_MAX_RANK)
        return hr_fail(err, HR_EINVAL, "%s has too many dimensions", hr_field_text(&field).text);
    field.dtype = step->dtype;
    field.shape[field.rank++] = step->classes;
    return hr_bind_output(binder, &field, &step->output, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const one_hot *step = state;
    size_t count, item_size = hr_item_size(step->dtype), row = item_size * (size_t)step->classes;
    const double *labels = hr_typed_input_read(&step->input, sample, &count);
    int64_t shape[HR_MAX_RANK];
    memcpy(shape, hr_sample_input(sample, step->input.slot)->shape, sizeof shape);
    shape[sample->fields[step->input.slot].rank] = step->classes;
    hr_keep_inner(sample, step->output, step->input.slot);
    uint8_t *output = hr_sample_output(sample, step->output, shape);
    if (!labels || !output) return hr_no_memory(err);
    memset(output, 0, count * row);
    for (size_t i = 0; i < count; i++) {
        double label = labels[i];
        if (!(label >= 0 && label < (double)step->classes) || label != (double)(size_t)label)
            return hr_fail(err, HR_EDATA, "%.15g is not a class from 0 to %lld", label,
                           (long long)step->classes - 1);
        memcpy(output + i * row + (size_t)label * item_size, &step->one, item_size);
    }
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "classes",
     .help = "The size of the new last dimension",
     .type = HR_OPT_INT,
     .offset = offsetof(one_hot, classes),
     .min = 1,
     .max = 1 << 24,
     .flags = HR_POSITIONAL | HR_REQUIRED},
    {.name = "dtype",
     .help = "The type of the ones and zeros",
     .type = HR_OPT_DTYPE,
     .offset = offsetof(one_hot, dtype),
     .def = "float32"},
    {0},
};

const hr_parser hr_parser_one_hot = {
    .name = "one_hot",
    .help = "Turns each class number into a row of zeros with a single one",
    .options = options,
    .state_size = sizeof(one_hot),
    .bind = bind,
    .parse = parse,
};

/* plugins/examples/digits.c as a built-in parser. Linked with the command's own objects, this list
 * takes the place of the library's, which gives the plugin a twin to be timed against. */
#include "pipeline/builtin/lists.h"

typedef struct digits {
    int input, image, label;
} digits;

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    digits *step = state;
    hr_field image = {"image", HR_FLOAT32, 2, {28, 28}, 0};
    hr_field label = hr_scalar_field("label", HR_INT64);
    hr_status rc = hr_bind_input(binder, hr_field_is_bytes, "bytes", &step->input, err);
    if (!rc) rc = hr_bind_output(binder, &image, &step->image, err);
    return rc ? rc : hr_bind_output(binder, &label, &step->label, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const digits *step = state;
    hr_bytes record = hr_sample_bytes(sample, step->input);
    if (record.size != 785)
        return hr_fail(err, HR_EDATA, "expected 785 bytes, not %zu", record.size);
    float *image = hr_sample_output(sample, step->image, NULL);
    int64_t *label = hr_sample_output(sample, step->label, NULL);
    if (!image || !label) return hr_no_memory(err);
    *label = record.data[0];
    for (int i = 0; i < 784; i++) image[i] = (float)record.data[1 + i] * (1.0f / 255);
    return HR_OK;
}

static const hr_parser parser = {
    .name = "digits",
    .help = "A label byte, then 28 x 28 pixels",
    .state_size = sizeof(digits),
    .bind = bind,
    .parse = parse,
};

const hr_parser *const hr_parsers[] = {&parser, NULL};

#include "core/math/elementary.h"
#include "parsers/audio/waveform.h"
#include "parsers/tensor/transform.h"

#include <math.h>

typedef struct random_gain {
    hr_floats decibels;
    double least, greatest;
    hr_waveform_input input;
    int output, rng_id;
} random_gain;

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    random_gain *step = state;
    hr_floats given = step->decibels;
    if (given.count) {
        step->greatest = given.items[given.count - 1];
        step->least = given.count == 1 ? -step->greatest : given.items[0];
    }
    if (!given.count || given.count > 2 || step->least > step->greatest)
        return hr_fail(err, HR_EINVAL, "decibels must be a number from 0 on, or [least, greatest]");
    hr_status status = hr_bind_waveform(binder, &step->input, err);
    if (status) return status;
    step->rng_id = hr_bind_rng_id(binder);
    const hr_field *field = hr_bind_field(binder, step->input.slot);
    return hr_bind_output_like(binder, step->input.slot, field, &step->output, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const random_gain *step = state;
    hr_rng rng = hr_sample_rng(sample, step->rng_id);
    double decibels = step->least + (step->greatest - step->least) * hr_rng_uniform(&rng);
    float gain = (float)hr_exp(decibels * (M_LN10 / 20));
    float *restrict out = hr_output_like(sample, step->output, step->input.slot);
    if (!out) return hr_no_memory(err);
    const uint8_t *restrict in = hr_sample_input(sample, step->input.slot)->data;
    for (size_t i = 0, count = hr_value_count(sample, step->output); i < count; i++) {
        float value;
        memcpy(&value, in + i * sizeof value, sizeof value);
        out[i] = value * gain;
    }
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "decibels",
     .help = "The most that the level goes down or up, or [least, greatest]",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(random_gain, decibels),
     .def = "10",
     .min = -120,
     .max = 120,
     .flags = HR_POSITIONAL | HR_VARIADIC,
     .other_names = "db|gain|gain_db"},
    {0},
};

const hr_parser hr_parser_random_gain = {
    .name = "random_gain",
    .help =
        "Makes a waveform louder or quieter by a random number of decibels, without clipping it",
    .options = options,
    .state_size = sizeof(random_gain),
    .elementwise = true,
    .bind = bind,
    .parse = parse,
};

#include "core/step/measure.h"
#include "parsers/audio/resample.h"
#include "parsers/audio/waveform.h"

typedef struct speed_perturb {
    hr_floats factors;
    hr_waveform_input input;
    int output, rng_id;
    hr_measurer measurer;
} speed_perturb;

/* The waveform is taken to have another rate, and is resampled from that to its own.
 * Frozen: one draw chooses the factor. */
static hr_resampling draw_change(const speed_perturb *step, const hr_sample *sample)
{
    hr_rng rng = hr_sample_rng(sample, step->rng_id);
    double factor = step->factors.items[hr_rng_below(&rng, step->factors.count)];
    int rate = step->input.rate;
    return (hr_resampling){(int)(factor * rate + 0.5), rate, step->input.channels};
}

/* It rounds to frames as parse() does, so that a budget of them holds exactly. */
static double change_duration(const void *state, const hr_sample *sample, double seconds)
{
    hr_resampling change = draw_change(state, sample);
    double frames = seconds * change.to;
    /* A manifest may state any number. */
    if (frames < 0 || frames > 0x1p52) return seconds;
    return (double)hr_resampled_frames(change, (int64_t)(frames + 0.5)) / change.to;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    speed_perturb *step = state;
    if (!step->factors.count) return hr_fail(err, HR_EINVAL, "factors needs at least one number");
    hr_status status = hr_bind_waveform(binder, &step->input, err);
    if (!status) status = hr_waveform_need_rate(&step->input, 0, err);
    if (!status) status = hr_resampler_load(err);
    if (status) return status;
    step->rng_id = hr_bind_rng_id(binder);
    step->measurer = (hr_measurer){.name = HR_DURATION,
                                   .change = change_duration,
                                   .state = step,
                                   .tokens_per_unit = step->input.rate};
    hr_field field = hr_waveform_field(binder, &step->input, 0);
    return hr_bind_output_like(binder, step->input.slot, &field, &step->output, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const speed_perturb *step = state;
    const hr_value *input = hr_sample_input(sample, step->input.slot);
    hr_resampling change = draw_change(step, sample);
    int64_t shape[HR_MAX_RANK] = {hr_resampled_frames(change, input->shape[0]), change.channels};
    float *out = hr_sample_output(sample, step->output, shape);
    if (!out) return hr_no_memory(err);
    return hr_resample(change, input->data, input->shape[0], out, &sample->scratch, err);
}

static const hr_measurer *measurer(void *state)
{
    return &((speed_perturb *)state)->measurer;
}

static const hr_option options[] = {
    {.name = "factors",
     .help = "The speeds to choose from; 1.1 is faster, shorter and higher",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(speed_perturb, factors),
     .def = "[0.9, 1.0, 1.1]",
     .min = 0.5,
     .max = 2,
     .flags = HR_POSITIONAL | HR_VARIADIC,
     .other_names = "speeds|rates"},
    {0},
};

const hr_parser hr_parser_speed_perturb = {
    .name = "speed_perturb",
    .help =
        "Plays a waveform at one of a few speeds, chosen at random, which changes its pitch too",
    .options = options,
    .state_size = sizeof(speed_perturb),
    .bind = bind,
    .parse = parse,
    .measurer = measurer,
};

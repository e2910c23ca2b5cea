#include "core/step/measure.h"
#include "parsers/audio/decode_audio.h"
#include "parsers/audio/feature_field.h"
#include "parsers/audio/waveform.h"

#include <inttypes.h>

typedef struct random_segment {
    double seconds;
    hr_segment_choice choice;
    hr_waveform_input input;
    int output;
    const void *decoder; /* the decode_audio step that this one has absorbed, or NULL */
    hr_measurer measurer;
} random_segment;

static double change_duration(const void *state, const hr_sample *sample, double seconds)
{
    (void)sample;
    const random_segment *step = state;
    double most = (double)step->choice.frames / step->input.rate;
    return step->choice.pads ? most : HR_MIN(seconds, most);
}

static const hr_measurer *measurer(void *state)
{
    return &((random_segment *)state)->measurer;
}

static hr_status bind_output(random_segment *step, hr_binder *binder, hr_error *err)
{
    int64_t frames = step->choice.pads ? step->choice.frames : 0;
    int64_t bytes = frames * step->input.channels * (int64_t)sizeof(float);
    int64_t most = hr_bind_settings(binder)->max_record_bytes;
    if (bytes > most)
        return hr_fail(err, HR_EINVAL,
                       "%g seconds take %" PRId64 " bytes, more than max_record_bytes=%" PRId64,
                       step->seconds, bytes, most);
    hr_field field = hr_waveform_field(binder, &step->input, frames);
    hr_status status = hr_bind_output_like(binder, step->input.slot, &field, &step->output, err);
    if (status || !frames) return status;
    return hr_mark_whole_clip(binder, step->output, err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    random_segment *step = state;
    hr_status status = hr_bind_waveform(binder, &step->input, err);
    if (!status) status = hr_waveform_need_rate(&step->input, 0, err);
    if (status) return status;
    step->choice.frames = HR_MAX((int64_t)(step->seconds * step->input.rate + 0.5), 1);
    step->choice.rng_id = hr_bind_rng_id(binder);
    step->measurer = (hr_measurer){.name = HR_DURATION,
                                   .change = change_duration,
                                   .state = step,
                                   .tokens_per_unit = step->input.rate};

    hr_earlier_step before;
    if (hr_bind_earlier(binder, 0, &before) && before.parser == &hr_parser_decode_audio &&
        before.first_output == step->input.slot)
        hr_decode_audio_expect_segments(before.state);
    const hr_parser *parser;
    const void *producer = hr_bind_producer(binder, step->input.slot, &parser);
    if (producer && parser == &hr_parser_decode_audio) {
        step->decoder = producer;
        hr_bind_absorb(binder);
    }
    return bind_output(step, binder, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const random_segment *step = state;
    if (step->decoder)
        return hr_decode_audio_segment(step->decoder, step->choice, sample, step->output, err);
    const hr_value *whole = hr_sample_input(sample, step->input.slot);
    hr_frame_range segment = hr_choose_segment(step->choice, sample, whole->shape[0]);
    size_t frame_bytes = (size_t)step->input.channels * sizeof(float);
    void *out =
        hr_segment_output(step->choice, sample, step->output, segment.count, step->input.channels);
    if (!out) return hr_no_memory(err);
    memcpy(out, (const uint8_t *)whole->data + (size_t)segment.first * frame_bytes,
           (size_t)segment.count * frame_bytes);
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "seconds",
     .help = "The segment's length",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(random_segment, seconds),
     .min = 0.001,
     .max = 86400,
     .flags = HR_POSITIONAL | HR_REQUIRED,
     .other_names = "duration|length"},
    {.name = "pad",
     .help = "Puts a shorter waveform at a random place in silence, so that all have one shape",
     .type = HR_OPT_BOOL,
     .offset = offsetof(random_segment, choice.pads),
     .def = "false",
     .other_names = "pad_if_needed"},
    {0},
};

const hr_parser hr_parser_random_segment = {
    .name = "random_segment",
    .help = "Cuts so many seconds from a random place of a waveform; a shorter one stays whole",
    .options = options,
    .state_size = sizeof(random_segment),
    .bind = bind,
    .parse = parse,
    .measurer = measurer,
};

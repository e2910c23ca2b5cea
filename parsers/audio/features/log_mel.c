#include "parsers/audio/feature_field.h"
#include "parsers/audio/features/extractor.h"
#include "parsers/audio/features/whisper.h"

typedef struct log_mel {
    hr_extractor base;
    int64_t bins;
    double seconds;
    bool truncates;
    size_t frames; /* 0 without `seconds` */
    int lengths;
} log_mel;

static double padded_duration(const void *state, const hr_sample *sample, double seconds)
{
    (void)sample, (void)seconds;
    return ((const log_mel *)state)->seconds;
}

static hr_status bind_lengths(log_mel *step, hr_binder *binder, hr_error *err)
{
    const char *features = hr_bind_field(binder, step->base.output)->name;
    hr_field field =
        hr_scalar_field(hr_arena_printf(hr_bind_arena(binder), "%s_length", features), HR_INT64);
    if (!field.name) return hr_no_memory(err);
    hr_status status = hr_bind_output(binder, &field, &step->lengths, err);
    if (status) return status;
    hr_attribute layout = {HR_BINS_FIRST, .text = hr_bind_field(binder, step->lengths)->name};
    return hr_bind_set_attribute(binder, step->base.output, layout, err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    log_mel *step = state;
    step->frames = (size_t)(step->seconds * HR_WHISPER_RATE / HR_WHISPER_SHIFT + 0.5);
    if (step->truncates && !step->frames)
        return hr_fail(err, HR_EINVAL, "truncate=true needs seconds=, the length to cut to");
    hr_status status = hr_extractor_bind_input(&step->base, binder, HR_WHISPER_RATE, err);
    if (!status)
        status = hr_whisper_plan(&step->base.plan, (size_t)step->bins,
                                 hr_bind_settings(binder)->cpu, hr_bind_arena(binder), err);
    int64_t frames = step->frames ? (int64_t)step->frames : step->base.samples / HR_WHISPER_SHIFT;
    if (!status)
        status = hr_extractor_bind_output(&step->base, binder, frames, step->frames > 0, err);
    if (status || !step->frames) return status;
    step->base.measurer.change = padded_duration;
    return bind_lengths(step, binder, err);
}

static hr_status parse_padded(const log_mel *step, hr_sample *sample, const float *samples,
                              size_t count, hr_error *err)
{
    size_t most = step->frames * HR_WHISPER_SHIFT;
    if (count > most && !step->truncates)
        return hr_fail(err, HR_EDATA,
                       "the clip lasts %.7g seconds, more than seconds=%g; truncate=true cuts such "
                       "clips but not their transcripts, and on_error=skip leaves them out",
                       (double)count / HR_WHISPER_RATE, step->seconds);
    count = HR_MIN(count, most);
    float *output = hr_sample_output(sample, step->base.output, NULL);
    int64_t *length = hr_sample_output(sample, step->lengths, NULL);
    if (!output || !length) return hr_no_memory(err);
    /* The frames whose middle lies in the clip, as in the attention mask of `transformers`. */
    *length = (int64_t)((count + HR_WHISPER_SHIFT - 1) / HR_WHISPER_SHIFT);
    return hr_whisper_padded(&step->base.plan, samples, count, step->frames, output,
                             &sample->scratch, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const log_mel *step = state;
    size_t count;
    const float *samples = hr_typed_input_read(&step->base.input, sample, &count);
    if (!samples) return hr_no_memory(err);
    if (step->frames) return parse_padded(step, sample, samples, count, err);
    float *output;
    hr_status status =
        hr_extractor_output(&step->base, sample, count / HR_WHISPER_SHIFT, &output, err);
    if (status) return status;
    return hr_whisper_ragged(&step->base.plan, samples, count, output, &sample->scratch, err);
}

static const hr_option options[] = {
    {.name = "bins",
     .help = "Mel bins: 80, or 128 for Whisper large-v3",
     .type = HR_OPT_INT,
     .offset = offsetof(log_mel, bins),
     .def = "80",
     .min = 1,
     .max = HR_MOST_MEL_BINS,
     .flags = HR_POSITIONAL,
     .other_names = "n_mels|num_mel_bins|feature_size"},
    {.name = "seconds",
     .help = "Pads with silence to this length, gives [bins, frames] and adds NAME_length",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(log_mel, seconds),
     .min = 0.01,
     .max = 600,
     .other_names = "chunk_length|duration"},
    {.name = "truncate",
     .help = "Cuts a clip that is longer than `seconds`, which is otherwise a bad record",
     .type = HR_OPT_BOOL,
     .offset = offsetof(log_mel, truncates),
     .def = "false",
     .other_names = "truncation|cut"},
    HR_EXTRACTOR_RATE_OPTION,
    {0},
};

const hr_parser hr_parser_log_mel = {
    .name = "log_mel",
    .help = "Computes Whisper's log-mel spectrogram of 16 kHz audio, as `features` [frames, bins]",
    .options = options,
    .state_size = sizeof(log_mel),
    .bind = bind,
    .parse = parse,
    .measurer = hr_extractor_measurer,
};

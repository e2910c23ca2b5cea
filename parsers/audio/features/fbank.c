#include "core/random/noise.h"
#include "parsers/audio/features/extractor.h"
#include "parsers/audio/features/kaldi.h"

typedef struct fbank {
    hr_extractor base;
    hr_kaldi_options kaldi;
    double dither;
    int rng_id;
} fbank;

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    fbank *step = state;
    if (step->dither > 0) step->rng_id = hr_bind_rng_id(binder);
    hr_status status = hr_extractor_bind_input(&step->base, binder, 0, err);
    if (!status)
        status = hr_kaldi_plan(&step->base.plan, &step->kaldi, (double)step->base.rate,
                               hr_bind_settings(binder)->cpu, hr_bind_arena(binder), err);
    if (status) return status;
    size_t frames =
        hr_kaldi_frames(&step->base.plan, step->kaldi.snip_edges, (size_t)step->base.samples);
    return hr_extractor_bind_output(&step->base, binder, (int64_t)frames, false, err);
}

/* Kaldi draws anew for each frame. Like Lhotse, this draws once for each sample, which gives a
 * frame the same noise for less work. NULL when out of memory. */
static const float *dithered(const fbank *step, hr_sample *sample, const float *from, size_t count)
{
    float *to = hr_sample_scratch(sample, count * sizeof *to);
    if (!to) return NULL;
    hr_rng rng = hr_sample_rng(sample, step->rng_id);
    float deviation = (float)(step->dither / step->kaldi.scale);
    for (size_t i = 0; i < count; i++) to[i] = from[i] + hr_rng_noise(&rng) * deviation;
    return to;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const fbank *step = state;
    hr_spectrogram_job job = {0};
    job.samples = hr_typed_input_read(&step->base.input, sample, &job.count);
    if (job.samples && step->dither > 0)
        job.samples = dithered(step, sample, job.samples, job.count);
    if (!job.samples) return hr_no_memory(err);
    job.frames = hr_kaldi_frames(&step->base.plan, step->kaldi.snip_edges, job.count);
    hr_status status = hr_extractor_output(&step->base, sample, job.frames, &job.output, err);
    float peak;
    return status ? status
                  : hr_spectrogram_run(&step->base.plan, &job, &sample->scratch, &peak, err);
}

static const hr_option options[] = {
    {.name = "bins",
     .help = "Mel bins",
     .type = HR_OPT_INT,
     .offset = offsetof(fbank, kaldi.bins),
     .def = "80",
     .min = 1,
     .max = HR_MOST_MEL_BINS,
     .flags = HR_POSITIONAL,
     .other_names = "num_mel_bins|num_filters|n_mels"},
    {.name = "frame_length_ms",
     .help = "A frame's length, in milliseconds",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(fbank, kaldi.frame_length_ms),
     .def = "25",
     .min = 1,
     .max = 1000,
     .other_names = "frame_length"},
    {.name = "frame_shift_ms",
     .help = "Milliseconds from one frame to the next",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(fbank, kaldi.frame_shift_ms),
     .def = "10",
     .min = 1,
     .max = 1000,
     .other_names = "frame_shift|hop_length"},
    {.name = "snip_edges",
     .help = "Keeps only frames that lie wholly in the clip, as Kaldi does; else its ends are "
             "mirrored",
     .type = HR_OPT_BOOL,
     .offset = offsetof(fbank, kaldi.snip_edges),
     .def = "false"},
    {.name = "low_freq",
     .help = "Where the first bin starts, in Hz",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(fbank, kaldi.low_freq),
     .def = "20",
     .max = 500000,
     .other_names = "f_min|fmin"},
    {.name = "high_freq",
     .help = "Where the last bin ends, in Hz; 0 or less counts from half of the rate. Kaldi has 0",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(fbank, kaldi.high_freq),
     .def = "-400",
     .min = -500000,
     .max = 500000,
     .other_names = "f_max|fmax"},
    {.name = "window",
     .help = "What each frame is multiplied by",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(fbank, kaldi.window),
     .def = "povey",
     .choices = HR_KALDI_WINDOWS,
     .other_names = "window_type"},
    {.name = "preemphasis",
     .help = "So much of the sample before is taken from each sample",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(fbank, kaldi.preemphasis),
     .def = "0.97",
     .max = 1,
     .other_names = "preemph_coeff|preemphasis_coefficient"},
    {.name = "remove_dc",
     .help = "Takes each frame's mean from it",
     .type = HR_OPT_BOOL,
     .offset = offsetof(fbank, kaldi.remove_dc),
     .def = "true",
     .other_names = "remove_dc_offset"},
    {.name = "scale",
     .help = "What the waveform is multiplied by: 32768 gives the int16 values that Kaldi reads",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(fbank, kaldi.scale),
     .def = "1",
     .min = 1e-6,
     .max = 1e6},
    {.name = "dither",
     .help = "The standard deviation of seeded noise that is added after `scale`. Kaldi has 1",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(fbank, dither),
     .def = "0",
     .max = 1000},
    HR_EXTRACTOR_RATE_OPTION,
    {0},
};

const hr_parser hr_parser_fbank = {
    .name = "fbank",
    .help = "Computes Kaldi's filter bank with Lhotse's defaults, as `features` [frames, bins]",
    .options = options,
    .state_size = sizeof(fbank),
    .bind = bind,
    .parse = parse,
    .measurer = hr_extractor_measurer,
};

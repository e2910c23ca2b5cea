#include "tests/parsers/audio/features/cases.h"

#include "core/random/noise.h"
#include "parsers/audio/features/kaldi.h"
#include "parsers/audio/features/whisper.h"

#include <stdlib.h>
#include <string.h>

typedef struct feature_case {
    hr_rng rng;
    hr_cpu_flags cpu;
    void *(*allocate)(size_t size);
    hr_arena arena;
    float *samples, *output;
    size_t count, output_count;
} feature_case;

#define PICK(self, list) (list)[hr_rng_below(&(self)->rng, HR_COUNT(list))]

/* Stretches of noise at many levels, from silence and denormals to the scale of int16. */
static void make_samples(feature_case *self)
{
    static const float levels[] = {0, 1e-42f, 2e-11f, 1e-6f, 1e-3f, 0.1f, 1, 30000};
    static const size_t longest[] = {500, 3000, 7000};
    size_t most = PICK(self, longest);
    self->count = hr_rng_below(&self->rng, most);
    self->samples = self->allocate(self->count * sizeof(float));
    float level = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (i % 900 == 0) level = PICK(self, levels);
        self->samples[i] = hr_rng_noise(&self->rng) * level;
    }
}

static void make_output(feature_case *self, size_t count)
{
    self->output_count = count;
    self->output = self->allocate(count * sizeof(float));
    memset(self->output, 0xA5, count * sizeof(float));
}

static hr_status run_whisper(feature_case *self, size_t bins, bool pads)
{
    hr_spectrogram_plan plan;
    hr_status status = hr_whisper_plan(&plan, bins, self->cpu, &self->arena, NULL);
    if (status) return status;
    size_t frames = self->count / HR_WHISPER_SHIFT + (pads ? 1 + hr_rng_below(&self->rng, 5) : 0);
    make_output(self, frames * bins);
    if (pads)
        return hr_whisper_padded(&plan, self->samples, self->count, frames, self->output,
                                 &self->arena, NULL);
    return hr_whisper_ragged(&plan, self->samples, self->count, self->output, &self->arena, NULL);
}

static hr_status run_kaldi(feature_case *self, size_t bins, bool has_defaults)
{
    static const double rates[] = {8000, 11025, 16000, 22050, 48000};
    static const double lengths[] = {1, 2, 3, 7, 25, 32}, shifts[] = {3, 10, 40};
    hr_kaldi_options options = hr_lhotse_options((int64_t)bins);
    if (!has_defaults) {
        uint64_t coins = hr_rng_next(&self->rng);
        options.frame_length_ms = PICK(self, lengths);
        options.frame_shift_ms = PICK(self, shifts);
        options.window = (int)hr_rng_below(&self->rng, HR_RECTANGULAR + 1);
        options.snip_edges = coins & 1;
        options.remove_dc = coins & 2;
        if (coins & 4) options.preemphasis = 0;
        if (coins & 8) options.scale = 32768;
    }
    hr_spectrogram_plan plan;
    hr_status status =
        hr_kaldi_plan(&plan, &options, PICK(self, rates), self->cpu, &self->arena, NULL);
    if (status) return status;
    size_t frames = hr_kaldi_frames(&plan, options.snip_edges, self->count);
    make_output(self, frames * bins);
    hr_spectrogram_job job = {self->samples, self->count, .frames = frames, .output = self->output};
    float peak;
    return hr_spectrogram_run(&plan, &job, &self->arena, &peak, NULL);
}

uint64_t hash_feature_case(int number, hr_cpu_flags cpu, void *(*allocate)(size_t size))
{
    static const size_t sizes[] = {1, 23, 80, 80, 128, 128, HR_MOST_MEL_BINS};
    feature_case self = {.rng = {hr_key(1, (uint64_t)number)}, .cpu = cpu, .allocate = allocate};
    make_samples(&self);
    size_t bins = PICK(&self, sizes);
    int kind = number % 5;
    if (kind < 2 ? run_whisper(&self, bins, kind == 1) : run_kaldi(&self, bins, kind == 2)) abort();
    uint64_t hash = self.output_count;
    for (size_t i = 0; i < self.output_count; i++) {
        uint32_t bits;
        memcpy(&bits, &self.output[i], sizeof bits);
        hash = hr_key(hash, bits);
    }
    hr_arena_free(&self.arena);
    return hash;
}

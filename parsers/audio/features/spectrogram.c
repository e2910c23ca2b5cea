#include "parsers/audio/features/spectrogram.h"

#include <math.h>
#include <string.h>

#define LINE_FLOATS 16 /* in a cache line */

static float mirrored_sample(const hr_spectrogram_plan *plan, const hr_spectrogram_job *job,
                             ptrdiff_t at)
{
    ptrdiff_t length = (ptrdiff_t)(job->count + job->zeros), repeat = plan->repeats_edges;
    /* A short waveform is mirrored several times. */
    while (at < 0 || at >= length) at = at < 0 ? -at - repeat : 2 * (length - 1) + repeat - at;
    return (size_t)at < job->count ? job->samples[at] : 0;
}

/* Copies `count` samples from `start` on, which reach past an end of the waveform. */
static void copy_edge(const hr_spectrogram_plan *plan, const hr_spectrogram_job *job,
                      ptrdiff_t start, size_t count, float *to)
{
    for (ptrdiff_t at = start, end = start + (ptrdiff_t)count; at < end;) {
        if (at < 0 || (size_t)at >= job->count) {
            to[at - start] = mirrored_sample(plan, job, at);
            at++;
            continue;
        }
        ptrdiff_t inside = HR_MIN(end, (ptrdiff_t)job->count) - at;
        memcpy(to + (at - start), job->samples + at, (size_t)inside * sizeof *to);
        at += inside;
    }
}

/* The kernels store small pieces of many rows, which the CPU does not foresee. Asked for before the
 * transform, those lines arrive while it runs. */
static void prefetch_output(const hr_spectrogram_job *job, size_t first, size_t frames, size_t bins)
{
    if (job->pitch) {
        for (size_t bin = 0; bin < bins; bin++)
            __builtin_prefetch(job->output + bin * job->pitch + first + frames - 1, 1, 2);
        return;
    }
    for (size_t at = first * bins; at < (first + frames) * bins; at += LINE_FLOATS)
        __builtin_prefetch(job->output + at, 1, 2);
}

static void store(const hr_spectrogram_plan *plan, const hr_spectrogram_job *job, size_t first,
                  size_t frames, const float *work)
{
    size_t lanes = plan->kernels->lanes, bins = plan->recipe.bank.bins;
    size_t frame_step = job->pitch ? 1 : bins, bin_step = job->pitch ? job->pitch : 1;
    float *to = job->output + first * frame_step;
    if (frames < lanes) {
        for (size_t frame = 0; frame < frames; frame++)
            for (size_t bin = 0; bin < bins; bin++)
                to[frame * frame_step + bin * bin_step] = work[bin * lanes + frame];
    } else if (job->pitch) {
        plan->kernels->store_bins(to, job->pitch, work, bins);
    } else {
        plan->kernels->store_frames(to, work, bins);
    }
}

hr_status hr_spectrogram_run(const hr_spectrogram_plan *plan, const hr_spectrogram_job *job,
                             hr_arena *scratch, float *peak, hr_error *err)
{
    const hr_frame_recipe *recipe = &plan->recipe;
    size_t lanes = plan->kernels->lanes;
    size_t span = (lanes - 1) * recipe->shift + hr_frame_reach(recipe);
    float *work = hr_arena_alloc(scratch, hr_frame_work(recipe) * lanes * sizeof(float));
    float *edge = hr_arena_alloc(scratch, span * sizeof(float));
    if (!work || !edge) return hr_no_memory(err);
    const float *peaks = work + recipe->bank.bins * lanes;
    float greatest = -INFINITY;
    for (size_t first = 0; first < job->frames; first += lanes) {
        size_t frames = HR_MIN(lanes, job->frames - first);
        ptrdiff_t start = (ptrdiff_t)(first * recipe->shift) - plan->lead;
        bool is_inside = start >= 0 && (size_t)start + span <= job->count;
        if (!is_inside) {
            size_t used = (frames - 1) * recipe->shift + recipe->length;
            copy_edge(plan, job, start, used, edge);
            memset(edge + used, 0, (span - used) * sizeof *edge);
        }
        prefetch_output(job, first, frames, recipe->bank.bins);
        plan->kernels->transform(recipe, is_inside ? job->samples + start : edge, work);
        for (size_t lane = 0; lane < frames; lane++) greatest = HR_MAX(greatest, peaks[lane]);
        store(plan, job, first, frames, work);
    }
    *peak = greatest;
    if (greatest < INFINITY) return HR_OK;
    return hr_fail(err, HR_EDATA,
                   "the waveform has samples that are NaN, infinite or far too large");
}

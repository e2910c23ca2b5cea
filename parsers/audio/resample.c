/* The last bits of soxr's results depend on where its input starts. So the input is cut at fixed
 * places, and each piece is resampled afresh, with enough of its neighbours to fill the filter. */
#include "parsers/audio/resample.h"

#include "core/base/shared_library.h"

#include <pthread.h>
#include <soxr.h>
#include <string.h>

#define LIBRARY "libsoxr.so.0"
/* Frozen: the last bits of the result depend on these. */
#define PIECE_SECONDS 10
#define MARGIN_FRAMES 256 /* at the lower rate */

#define FUNCTIONS(X) X(soxr_oneshot) X(soxr_quality_spec) X(soxr_runtime_spec)

static struct {
#define MEMBER(name) __typeof__(name) *(name);
    FUNCTIONS(MEMBER)
} library;
static hr_error load_failure;

static hr_status run_soxr(hr_resampling change, const float *in, int64_t in_frames, float *out,
                          int64_t out_frames, hr_error *err)
{
    soxr_quality_spec_t quality = library.soxr_quality_spec(SOXR_HQ, 0);
    /* With any other number, a build with OpenMP starts threads. */
    soxr_runtime_spec_t one_thread = library.soxr_runtime_spec(1);
    size_t made = 0;
    soxr_error_t failure = library.soxr_oneshot(
        change.from, change.to, (unsigned)change.channels, in, (size_t)in_frames, NULL, out,
        (size_t)out_frames, &made, NULL, &quality, &one_thread);
    if (failure) return hr_fail(err, HR_ENOMEM, "soxr failed: %s", failure);
    /* It rounds the length in floating point, which at a tie may give a frame less. */
    size_t channels = (size_t)change.channels;
    memset(out + made * channels, 0, ((size_t)out_frames - made) * channels * sizeof *out);
    return HR_OK;
}

static void load(void)
{
#define SYMBOL(name) HR_SYMBOL(library, name)
    static const hr_symbol symbols[] = {FUNCTIONS(SYMBOL)};
    hr_shared_library soxr = {.file = HR_BUNDLED("soxr", LIBRARY),
                              .symbols = symbols,
                              .symbol_count = HR_COUNT(symbols),
                              .failure = HR_EIO};
    if (hr_shared_library_load(&soxr, &load_failure)) {
        hr_error_prefix(&load_failure,
                        "resampling needs " LIBRARY "; install the package libsoxr0");
        return;
    }
    /* Its first use sets up shared tables, and their lock, with no lock. */
    float in[2] = {0}, out[1];
    run_soxr((hr_resampling){2, 1, 1}, in, 2, out, 1, &load_failure);
}

hr_status hr_resampler_load(hr_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return load_failure.status ? hr_error_copy(err, &load_failure) : HR_OK;
}

int64_t hr_resampled_frames(hr_resampling change, int64_t frames)
{
    int64_t seconds = frames / change.from, rest = frames % change.from;
    return seconds * change.to + (2 * rest * change.to + change.from) / (2 * (int64_t)change.from);
}

/* In input frames. It ends where a frame of the output falls on one of the input. */
static int64_t margin_of(hr_resampling change)
{
    int divisor = change.from;
    for (int other = change.to, rest; other; divisor = other, other = rest) rest = divisor % other;
    int64_t period = change.from / divisor;
    int64_t least = MARGIN_FRAMES * (int64_t)change.from / HR_MIN(change.from, change.to);
    return (least + period - 1) / period * period;
}

/* The source's frames from `first` to `end`. */
typedef struct input_window {
    float *frames;
    int64_t first, end;
} input_window;

/* Keeps what the old place shares with the new, since the source cannot go back. */
static hr_status slide(input_window *window, const hr_frame_source *source, int64_t channels,
                       int64_t first, int64_t end, hr_error *err)
{
    int64_t kept = HR_MAX(window->end - first, 0);
    if (kept)
        memmove(window->frames, window->frames + (first - window->first) * channels,
                (size_t)(kept * channels) * sizeof(float));
    window->first = first;
    window->end = end;
    if (first + kept == end) return HR_OK;
    return source->read(source->state, first + kept, end - first - kept,
                        window->frames + kept * channels, err);
}

hr_status hr_resample_part(hr_resampling change, const hr_frame_source *source, int64_t first,
                           int64_t count, float *out, hr_arena *scratch, hr_error *err)
{
    if (!count) return HR_OK;
    if (change.from == change.to) return source->read(source->state, first, count, out, err);
    hr_status status = hr_resampler_load(err);
    if (status) return status;

    int64_t piece_in = PIECE_SECONDS * (int64_t)change.from;
    int64_t piece_out = PIECE_SECONDS * (int64_t)change.to;
    int64_t margin = margin_of(change), most_in = HR_MIN(piece_in + 2 * margin, source->frames);
    size_t frame_bytes = (size_t)change.channels * sizeof(float);
    input_window window = {.frames = hr_arena_alloc(scratch, (size_t)most_in * frame_bytes)};
    float *made =
        hr_arena_alloc(scratch, (size_t)hr_resampled_frames(change, most_in) * frame_bytes);
    if (!window.frames || !made) return hr_no_memory(err);

    for (int64_t at = first, end = first + count; at < end;) {
        int64_t piece = at / piece_out, stop = HR_MIN((piece + 1) * piece_out, end);
        status = slide(&window, source, change.channels, HR_MAX(piece * piece_in - margin, 0),
                       HR_MIN((piece + 1) * piece_in + margin, source->frames), err);
        int64_t origin = hr_resampled_frames(change, window.first);
        if (!status)
            status = run_soxr(change, window.frames, window.end - window.first, made, stop - origin,
                              err);
        if (status) return status;
        memcpy(out + (at - first) * change.channels, made + (at - origin) * change.channels,
               (size_t)(stop - at) * frame_bytes);
        at = stop;
    }
    return HR_OK;
}

typedef struct frames_in_memory {
    const uint8_t *values; /* perhaps unaligned */
    int channels;
} frames_in_memory;

static hr_status copy_frames(void *state, int64_t first, int64_t count, float *out, hr_error *err)
{
    (void)err;
    const frames_in_memory *in = state;
    size_t frame_bytes = (size_t)in->channels * sizeof *out;
    memcpy(out, in->values + (size_t)first * frame_bytes, (size_t)count * frame_bytes);
    return HR_OK;
}

hr_status hr_resample(hr_resampling change, const void *in, int64_t frames, float *out,
                      hr_arena *scratch, hr_error *err)
{
    frames_in_memory memory = {in, change.channels};
    hr_frame_source source = {frames, copy_frames, &memory};
    hr_arena mark = *scratch;
    hr_status status = hr_resample_part(change, &source, 0, hr_resampled_frames(change, frames),
                                        out, scratch, err);
    hr_arena_rewind(scratch, mark);
    return status;
}

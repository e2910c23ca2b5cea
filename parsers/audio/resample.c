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

/* The source is read in long runs. soxr gets short ones, which stay in the cache as it moves them.
 */
#define READ_FRAMES 32768
#define FED_FRAMES 4096
#define PASSED_VALUES 4096

/* clang-format off */
#define FUNCTIONS(X) \
    X(soxr_create) X(soxr_delete) X(soxr_quality_spec) X(soxr_runtime_spec) X(soxr_set_input_fn) \
    X(soxr_output) X(soxr_error)
/* clang-format on */

static struct {
#define MEMBER(name) __typeof__(name) *(name);
    FUNCTIONS(MEMBER)
} library;
static hr_error load_failure;

static hr_status start_soxr(hr_resampling change, soxr_t *soxr, hr_error *err)
{
    soxr_quality_spec_t quality = library.soxr_quality_spec(SOXR_HQ, 0);
    /* With any other number, a build with OpenMP starts threads. */
    soxr_runtime_spec_t one_thread = library.soxr_runtime_spec(1);
    soxr_error_t failure = NULL;
    *soxr = library.soxr_create(change.from, change.to, (unsigned)change.channels, &failure, NULL,
                                &quality, &one_thread);
    return failure ? hr_fail(err, HR_ENOMEM, "soxr failed: %s", failure) : HR_OK;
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
    soxr_t first;
    if (!start_soxr((hr_resampling){2, 1, 1}, &first, &load_failure)) library.soxr_delete(first);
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
    for (int rest = change.to % divisor; rest;) {
        int next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    int64_t period = change.from / divisor;
    int64_t least = MARGIN_FRAMES * (int64_t)change.from / HR_MIN(change.from, change.to);
    return (least + period - 1) / period * period;
}

typedef struct soxr_feed {
    const hr_frame_source *source;
    int64_t channels;
    float *window; /* holds the source's frames from `first` to `end` */
    int64_t first, end;
    int64_t overlap;     /* of two pieces, which stays in the window as the source cannot go back */
    int64_t next, limit; /* what is left of the piece */
    hr_status status;
    hr_error *err;
} soxr_feed;

static hr_status refill(soxr_feed *feed)
{
    int64_t kept = feed->next == feed->end ? HR_MIN(feed->overlap, feed->end - feed->first) : 0;
    memmove(feed->window, feed->window + (feed->end - kept - feed->first) * feed->channels,
            (size_t)(kept * feed->channels) * sizeof(float));
    feed->first = feed->next - kept;
    feed->end = HR_MIN(feed->next + READ_FRAMES, feed->limit);
    return feed->source->read(feed->source->state, feed->next, feed->end - feed->next,
                              feed->window + kept * feed->channels, feed->err);
}

/* soxr takes no frames for the end, and no pointer for a failure. */
static size_t give_frames(void *state, soxr_in_t *frames, size_t wanted)
{
    soxr_feed *feed = state;
    if (feed->next >= feed->end && feed->next < feed->limit) feed->status = refill(feed);
    *frames = feed->status ? NULL : feed->window + (feed->next - feed->first) * feed->channels;
    int64_t count = feed->status ? 0 : HR_MIN((int64_t)wanted, feed->end - feed->next);
    feed->next += count;
    return (size_t)count;
}

/* Passes over the piece's first `passed` frames, and gives the next `count`. */
static hr_status resample_piece(hr_resampling change, soxr_feed *feed, int64_t passed,
                                int64_t count, float *out)
{
    soxr_t soxr;
    hr_status status = start_soxr(change, &soxr, feed->err);
    if (status) return status;
    library.soxr_set_input_fn(soxr, give_frames, feed, FED_FRAMES);
    float unused[PASSED_VALUES];
    for (int64_t some = PASSED_VALUES / change.channels; passed > 0; passed -= some)
        library.soxr_output(soxr, unused, (size_t)HR_MIN(some, passed));
    int64_t made = (int64_t)library.soxr_output(soxr, out, (size_t)count);
    soxr_error_t failure = library.soxr_error(soxr);
    library.soxr_delete(soxr);
    if (feed->status) return feed->status;
    if (failure) return hr_fail(feed->err, HR_ENOMEM, "soxr failed: %s", failure);
    /* It rounds the length in floating point, which at a tie may give a frame less. */
    memset(out + made * change.channels, 0,
           (size_t)((count - made) * change.channels) * sizeof *out);
    return HR_OK;
}

hr_status hr_resample_part(hr_resampling change, const hr_frame_source *source, int64_t first,
                           int64_t count, float *out, hr_arena *scratch, hr_error *err)
{
    if (!count) return HR_OK;
    if (change.from == change.to) return source->read(source->state, first, count, out, err);
    hr_status status = hr_resampler_load(err);
    if (status) return status;

    int64_t margin = margin_of(change);
    soxr_feed feed = {source, change.channels, .overlap = 2 * margin, .err = err};
    int64_t room = HR_MIN(feed.overlap + READ_FRAMES, source->frames);
    feed.window = hr_arena_alloc(scratch, (size_t)(room * change.channels) * sizeof(float));
    if (!feed.window) return hr_no_memory(err);

    int64_t piece_in = PIECE_SECONDS * (int64_t)change.from;
    int64_t piece_out = PIECE_SECONDS * (int64_t)change.to;
    for (int64_t at = first, end = first + count, stop; at < end && !status; at = stop) {
        int64_t piece = at / piece_out;
        stop = HR_MIN((piece + 1) * piece_out, end);
        feed.next = HR_MAX(piece * piece_in - margin, 0);
        feed.limit = HR_MIN((piece + 1) * piece_in + margin, source->frames);
        status = resample_piece(change, &feed, at - hr_resampled_frames(change, feed.next),
                                stop - at, out + (at - first) * change.channels);
    }
    return status;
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

#include "tests/parsers/image/jpeg/comparing.h"

#include "parsers/image/jpeg/segments.h"
#include "tests/support/cpu_sets.h"
#include "tests/support/fixtures.h"

#include <stdlib.h>

static void expect_window(const window_job *job, photo whole, const char *name)
{
    hr_rect w = job->window;
    uint8_t *pixels = malloc(job_bytes(job));
    bool same = read_own(job, pixels) == HR_JPEG_OK;
    for (int y = 0; same && y < w.height; y++)
        same = !memcmp(pixels + (size_t)y * w.width * 3,
                       whole.pixels + ((size_t)(w.y + y) * whole.width + w.x) * 3, w.width * 3);
    free(pixels);
    cr_assert(same, "%s on %s: %d x %d at (%d, %d), factor %d", name, hr_cpu_name(job->cpu),
              w.width, w.height, w.x, w.y, job->factor);
}

/* An index takes less than one part in so many of the file. */
static int promised_share(hr_bytes file)
{
    hr_arena arena = {0};
    hr_segments segments;
    hr_frame *frame;
    cr_assert_eq(hr_segments_open(&segments, file, &arena, &frame), HR_JPEG_OK);
    cr_assert(hr_segments_find_scan(&segments, frame, &(hr_bytes){0}));
    hr_arena_free(&arena);
    return segments.progressive ? 10 : 25;
}

int64_t expect_on_all_tiers(window_job job, const char *name)
{
    photo whole = decode_photo(job.file, job.factor);
    int64_t indexed = 0;
    for (job.cpu = HR_CPU_C; job.cpu <= hr_cpu_supported(); job.cpu = next_cpu_set(job.cpu)) {
        lone_store lone;
        job.seeking = lone_store_open(&lone);
        expect_window(&job, whole, name);
        expect_window(&job, whole, name);
        cr_assert_lt(hr_step_counter_value(&lone.gathered_bytes) * promised_share(job.file),
                     (int64_t)job.file.size);
        indexed = hr_step_counter_value(&lone.routes[HR_JPEG_INDEXED]);
        lone_store_close(&lone);
    }
    free(whole.pixels);
    return indexed;
}

void expect_declined_or_equal(hr_bytes file, int seed, hr_rng *rng, int *taken, int *declined)
{
    hr_arena arena = {0};
    hr_decode_request request = {.file = file, .max_pixels = 1 << 20, .arena = &arena};
    hr_image_source *source;
    if (hr_image_open(&request, &source, NULL) == HR_OK) {
        window_job job = draw_job(file, source->width, source->height, source->planes, rng);
        job.cpu = some_cpu_set((uint64_t)seed);
        uint8_t *ours = malloc(job_bytes(&job)), *theirs = malloc(job_bytes(&job));
        bool took = read_own(&job, ours) == HR_JPEG_OK;
        cr_assert(!took || (read_libjpeg(&job, theirs) == HR_OK &&
                            !memcmp(ours, theirs, job_bytes(&job))),
                  "seed %d", seed);
        *taken += took, *declined += !took;
        free(ours), free(theirs);
    }
    hr_arena_free(&arena);
}

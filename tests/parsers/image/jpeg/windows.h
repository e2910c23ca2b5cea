/* Bare windows of a JPEG, from our own decoders and from the libjpeg-turbo path. */
#pragma once

#include "parsers/image/jpeg/jpeg.h"
#include "tests/parsers/image/jpeg/lone_store.h"
#include "tests/parsers/image/photos.h"

typedef struct window_job {
    hr_bytes file;
    int planes, factor;
    hr_rect window; /* on the factor's grid */
    hr_cpu_flags cpu;
    const hr_jpeg_seeking *seeking;
    uint64_t id;
} window_job;

jpeg_style draw_baseline_style(hr_rng *rng);
jpeg_style draw_progressive_style(hr_rng *rng);
/* Any factor, and a window that often touches a side or is thin. */
window_job draw_job(hr_bytes file, int width, int height, int planes, hr_rng *rng);
size_t job_bytes(const window_job *job);
/* These write RGB pixels. */
hr_jpeg_result read_own(const window_job *job, uint8_t *pixels);
hr_status read_libjpeg(const window_job *job, uint8_t *pixels);
/* Reads with random checkpoints in place of the file's own, on a random tier. Returns whether they
 * were used. */
bool read_with_wild_index(const window_job *job, hr_rng *rng);

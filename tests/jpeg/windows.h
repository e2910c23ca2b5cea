/* Bare windows of a JPEG, from the baseline decoder and from the libjpeg-turbo path. */
#pragma once

#include "core/rng.h"
#include "parsers/image/baseline/baseline.h"

typedef struct window_job {
    hr_bytes file;
    int planes, factor;
    hr_window window; /* on the factor's grid */
    hr_cpu_tier cpu;
    hr_seek_store *store;
    uint64_t id;
} window_job;

/* Any factor, and a window that often touches a side or is thin. */
window_job draw_job(hr_bytes file, int width, int height, int planes, hr_rng *rng);
size_t job_bytes(const window_job *job);
/* These write RGB pixels. */
hr_status read_baseline(const window_job *job, uint8_t *pixels);
hr_status read_libjpeg(const window_job *job, uint8_t *pixels);

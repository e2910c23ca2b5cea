/* A stage of made-up batches, each a function of its number. Like the pipeline, it writes over a
 * batch as soon as it gets it back. */
#pragma once

#include "core/device/device.h"
#include "core/tensor/stage.h"

typedef struct pattern_settings {
    int64_t batches;        /* in an epoch */
    int64_t failing_batch;  /* from 1: that one is a failure instead */
    hr_device *device;      /* for page-locked memory; NULL for the heap */
    _Atomic int64_t *calls; /* optional: counts next() */
} pattern_settings;

/* Its fields are `number` int64 [1], and `bytes`: ragged, longer as the numbers grow. */
hr_stage *pattern_stage(pattern_settings settings);
/* What the probe kernel makes of `bytes`. Numbers go on from one epoch to the next. */
uint64_t pattern_checksum(int64_t number);
/* Whether a batch on the host is that one. */
bool pattern_matches(const hr_batch *batch, int64_t number);

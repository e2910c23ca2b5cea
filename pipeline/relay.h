/* A pipeline behind a double buffer. The pipeline then runs ahead on the buffer's thread, so what
 * it has to tell, skips and counts, is held back until the consumer gets that far. */
#pragma once

#include "pipeline/pipeline.h"

typedef struct hr_relay hr_relay;

/* Opens a pipeline whose batches go to `device`, or with `stay_on_host` to its page-locked memory.
 */
hr_status hr_relay_open(const hr_reader_options *options, hr_device *device, bool stay_on_host,
                        hr_relay **relay, hr_error *err);
/* Closing this stage frees the relay and its pipeline. */
hr_stage *hr_relay_stage(hr_relay *relay);
hr_pipeline *hr_relay_pipeline(hr_relay *relay);
/* These take the place of hr_pipeline_next() and hr_pipeline_progress(). */
hr_status hr_relay_next(hr_relay *relay, int64_t deadline, hr_batch **batch, hr_error *err);
hr_progress hr_relay_progress(const hr_relay *relay);

/* A picture of a pipeline's batches. */
#pragma once

#include "pipeline/pipeline.h"

#include <headrace/picture.h>

/* As hr_reader_draw(). It may run beside the stage. */
hr_status hr_pipeline_draw(const hr_pipeline *pipeline, hr_batch *const *batches, size_t count,
                           int64_t samples, unsigned flags, hr_batch **picture, hr_error *err);

/* From a field's ids back to text, through the tokenizer that made them. */
#pragma once

#include "pipeline/pipeline.h"

/* As hr_reader_decode_token(). It may run beside the stage. */
hr_status hr_pipeline_decode_token(const hr_pipeline *pipeline, const char *field, int64_t id,
                                   char *text, size_t *size, hr_error *err);

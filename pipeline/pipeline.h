/* The fast path: source, shard, shuffle, parser chain and batch, as one stage that works ahead on
 * the pool. */
#pragma once

#include "core/alloc.h"
#include "core/field.h"
#include "core/stage.h"

typedef struct hr_pipeline hr_pipeline;

/* Takes all options but `device` and `pin_memory`, which belong to the stage after it. Batches are
 * made in `allocator`'s memory (NULL: the heap), which must outlive them. */
hr_status hr_pipeline_open(const hr_reader_options *options, const hr_allocator *allocator,
                           hr_pipeline **pipeline, hr_error *err);
/* Closing this stage frees the pipeline. */
hr_stage *hr_pipeline_stage(hr_pipeline *pipeline);

/* The fields of its batches, as for one sample. */
const hr_field *hr_pipeline_fields(const hr_pipeline *pipeline, int *count);
int64_t hr_pipeline_records(const hr_pipeline *pipeline);
const char *hr_pipeline_class(const hr_pipeline *pipeline, int64_t label);
const hr_reader_stats *hr_pipeline_stats(hr_pipeline *pipeline);

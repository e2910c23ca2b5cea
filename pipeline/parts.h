/* The parts of a pipeline, in the order in which they are made. Each is made from those before it,
 * and is freed before them. */
#pragma once

#include "pipeline/lookup/finder.h"
#include "pipeline/open/seek_stores.h"
#include "pipeline/pipeline.h"
#include "pipeline/ranks/group.h"
#include "pipeline/state/state.h"
#include "pipeline/statistics.h"

struct hr_pipeline {
    hr_stage stage;
    hr_arena arena; /* holds the resolved options, among other things */
    hr_trace *trace;
    hr_pool *pool;
    hr_mixed_inputs inputs; /* of a mixture, whose samples are then the origin's source */
    hr_origin origin;
    hr_seek_stores seek_stores;
    hr_chain chain;
    hr_allocator *shared_memory; /* of several ranks, or NULL */
    hr_rank_reader *ranks;
    int64_t rank_count;
    hr_rank_group *group; /* NULL where one rank's engine is the stage */
    hr_state_keeper states;
    hr_statistics statistics;
    hr_finder finder;
};

/* Makes all parts but the stage. `pipeline` is zeroed; take it apart after a failure too. */
hr_status hr_pipeline_assemble(hr_pipeline *pipeline, const hr_reader_options *accepted,
                               hr_destination destination, hr_error *err);
void hr_pipeline_take_apart(hr_pipeline *pipeline);

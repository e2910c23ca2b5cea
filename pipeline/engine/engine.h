/* Keeps the pool busy with a reader's jobs, ahead of its consumer: loading blocks, permuting
 * windows, parsing runs, and committing the runs in order. */
#pragma once

#include "core/tensor/stage.h"
#include "pipeline/engine/run_parser.h"
#include "pipeline/open/network.h"

typedef struct hr_engine hr_engine;

/* What it points to outlives the engine. */
typedef struct hr_engine_options {
    hr_pool *pool;
    hr_network network; /* with a lane, that does all the reading */
    const hr_selection *selection;
    const hr_batching *batching;
    const hr_chain *chain;
    const hr_allocator *allocator;
    int64_t prefetch, memory_limit;
    bool skips;
    bool watched; /* a wait may time out, so the consumer does no job, and jobs can be named */
} hr_engine_options;

/* Nanoseconds of work, over all threads. */
typedef struct hr_engine_times {
    int64_t loading, permuting, parsing, batching;
} hr_engine_times;

hr_status hr_engine_create(const hr_engine_options *options, hr_engine **engine, hr_error *err);
/* These four are as for a stage. HR_PENDING once hr_now() has reached a `deadline` other than 0. */
hr_status hr_engine_next(hr_engine *engine, int64_t deadline, hr_stage_result *result,
                         hr_error *err);
void hr_engine_seek(hr_engine *engine, const hr_position *position);
hr_position hr_engine_position(const hr_engine *engine);
void hr_engine_free(hr_engine *engine);

/* Puts what a watched engine has been doing longest before the message. From any thread. */
void hr_engine_blame(hr_engine *engine, hr_error *err);
/* `shares` gets how the timed records' time fell to reading, then to each step. */
hr_engine_times hr_engine_get_times(hr_engine *engine, int64_t *shares);

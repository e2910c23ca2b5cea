/* The runs that are planned and not yet committed, in the order of the stream. Their memory is used
 * again. The caller holds one lock around all calls. */
#pragma once

#include "queues/batch/batcher.h"
#include "queues/order/order.h"

/* See the diagram in engine.h. */
typedef enum hr_run_state {
    HR_RUN_PLANNED,
    HR_RUN_FETCHING,
    HR_RUN_PARSING,
    HR_RUN_PARSED,
    HR_RUN_COMMITTING,
    HR_RUN_FILLING_UP
} hr_run_state;

typedef struct hr_planned_run hr_planned_run;
struct hr_planned_run {
    hr_run run;
    hr_order_slice slice;
    hr_planned_run *next;
    hr_run_state state;
};

/* Start with `run_pool`, which the runs' rows come from. */
typedef struct hr_planned_runs {
    hr_batch_pool *run_pool;
    hr_planned_run *first, *last, *spare;
    int count; /* from `first` to `last` */
} hr_planned_runs;

/* Adds an empty run at the end, for a seat to parse. NULL when out of memory. */
hr_planned_run *hr_planned_runs_add(hr_planned_runs *runs, int seat);
/* Its slice must have been given back. */
void hr_planned_runs_remove_first(hr_planned_runs *runs);
/* All must have been removed. */
void hr_planned_runs_free(hr_planned_runs *runs);

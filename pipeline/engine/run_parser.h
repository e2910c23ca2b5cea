/* What one seat of the pool needs to turn slices of the order into runs of rows. */
#pragma once

#include "pipeline/chain/sample_runner.h"
#include "queues/batch/batcher.h"
#include "queues/order/order.h"

/* What all workers of a reader share. */
typedef struct hr_workload {
    const hr_selection *selection;
    const hr_batching *batching;
    const hr_chain *chain;
    bool skips;
    bool watched;          /* workers keep their activity up to date */
    atomic_bool cancelled; /* runs end early, and are of no use */
} hr_workload;

/* Zeroed at first, but for the activity's lock. */
typedef struct hr_run_parser {
    hr_runner *runner;
    hr_cursor cursor; /* for records that are fetched by their index */
    uint64_t runs;

    hr_activity activity;
    /* Of its job, under the engine's lock. */
    int64_t busy_since;          /* 0 while it has none */
    const hr_order_slice *slice; /* NULL unless it parses */
} hr_run_parser;

/* How many of the positions before `end` are this rank's. */
static inline int64_t hr_own_positions(const hr_batching *batching, int64_t end)
{
    return batching->world_size > 1 ? hr_dealt(end, batching->rank, batching->world_size) : end;
}

/* Fills `run`, whose status tells of a failure. */
void hr_run_parser_parse(hr_run_parser *worker, hr_workload *workload, const hr_order_slice *slice,
                         hr_run *run);
/* Names the place and the stage at which a watched worker is busy. */
void hr_run_parser_describe(hr_run_parser *worker, const hr_selection *selection, hr_error *err);
void hr_run_parser_free(hr_run_parser *worker);

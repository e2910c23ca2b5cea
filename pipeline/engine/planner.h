/* Decides when a reader begins its next run, how long that is, and where the run's rows go.
 * The caller holds one lock around all calls. */
#pragma once

#include "pipeline/engine/look_ahead.h"
#include "pipeline/slices/run_parser.h"
#include "pipeline/slices/sorter.h"
#include "queues/mix/mixer.h"

typedef struct hr_planner {
    const hr_batching *batching;
    hr_order *order;
    hr_mixer *mixer;   /* in place of the order */
    hr_sorter *sorter; /* likewise, if it is set */
    hr_look_ahead ahead;
    bool lends;  /* runs are parsed straight into host batches */
    bool varies; /* not all of their columns are fixed */
    int seats;
    bool has_siblings; /* so what it makes ahead waits long, and had better be little */
    int64_t prefetch;
    int64_t fetched_records; /* unless 0, so many are planned ahead, each as a run of its own */

    int64_t run_records; /* that take a good time, as measured */
    double record_nanoseconds;
    int64_t record_elements; /* for packing: their mean, once it is known */

    int64_t epoch, position; /* of the next run */
    int64_t pending;         /* records in runs that are not committed */
    int64_t unparsed;        /* of those, the ones whose runs are not parsed */
    /* Rows that this epoch's committed runs lacked, and that no run makes up for yet. */
    int64_t shortfall;

    /* Of the batch being planned. */
    int64_t room; /* positions of the order */
    int64_t row;
    hr_host_batch *host_batch;
} hr_planner;

/* Call it once the first group of fields is set. No run may be out. */
void hr_planner_seek(hr_planner *planner, const hr_position *position);
/* Accepts a zeroed one. */
void hr_planner_free(hr_planner *planner);
/* `queued` batches wait for a consumer that is in `epoch`. If the run `overtakes`, it may
 * lie beyond the depth. */
bool hr_planner_has_run(const hr_planner *planner, int64_t queued, int64_t epoch, bool overtakes);
/* Fills an empty run. Unless that gives it a status, it is to be parsed from `slice`. */
void hr_planner_plan(hr_planner *planner, int seat, hr_run *run, hr_order_slice *slice);
/* The nanoseconds that parsing a planned run should take. */
double hr_planner_expects(const hr_planner *planner, const hr_run *run);
/* Call it for each run, also one that did not need parsing. */
void hr_planner_parsed(hr_planner *planner, const hr_run *run, int64_t nanoseconds);
void hr_planner_committed(hr_planner *planner, const hr_run *run);
/* Learns from a batch that is ready. */
void hr_planner_made(hr_planner *planner, const hr_host_batch *batch);

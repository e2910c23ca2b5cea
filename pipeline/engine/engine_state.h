/* The engine's inside, which its consumer's side (engine.c) and its jobs (jobs.c) share. engine.h
 * has the states and the invariants. */
#pragma once

#include "core/threads/lock.h"
#include "pipeline/engine/delivery_queue.h"
#include "pipeline/engine/engine.h"
#include "pipeline/engine/job_tasks.h"
#include "pipeline/engine/planned_runs.h"
#include "pipeline/engine/planner.h"
#include "pipeline/engine/remote_prefetch.h"
#include "pipeline/slices/disk_prefetch.h"

typedef enum engine_state { STOPPED, RUNNING, CUT, FAILED, STOPPING } engine_state;

typedef enum consumer_state {
    AWAKE,
    ASLEEP,
    ASLEEP_ON_SEAT /* which may be the only one, so it must wake for each job */
} consumer_state;

struct hr_engine {
    hr_engine_options options;
    /* Itself, or the mixture's engine if it is a feeder. Only the root's lock, state, failure,
     * count of jobs, tasks of the pool and consumer are in use. */
    hr_engine *root;
    hr_engine **feeders;
    size_t feeder_count;
    int most_runs;       /* that a feeder plans ahead */
    double record_bytes; /* that a record adds to a feeder's rows, as a running mean */
    hr_workload workload;
    int seats;
    hr_run_parser *parsers;    /* by seat */
    hr_run_parser *io_parsers; /* by seat of the I/O pool, if that measures records; else NULL */
    hr_disk_prefetch *disk_prefetch;
    hr_disk_prefetch *file_prefetch; /* of the files that loaded records name, or NULL */

    hr_batcher *batcher;
    hr_buf committed; /* of hr_delivery, for the job that commits */

    bool may_read_urls, has_io_pools, may_block; /* these go for its feeders too */
    /* Held during a side read, or while the remote is interrupted. Inside `lock` it is only tried.
     */
    pthread_mutex_t side_read;

    hr_lock lock;
    pthread_cond_t changed; /* only the consumer waits for it */
    engine_state state;
    consumer_state consumer;
    int jobs; /* under way outside the lock */
    hr_job_tasks tasks, io_tasks;
    hr_order *order;
    hr_mixer *mixer;    /* in place of the order */
    hr_sorter *sorter;  /* between the order and the planner, or NULL */
    size_t last_feeder; /* that was given a job out of turn */
    hr_planner planner;
    hr_planned_runs runs;
    hr_delivery_queue deliveries;
    hr_joined_batches *joined; /* or NULL */
    int64_t joined_rank;
    int64_t batch_number; /* of the first among the deliveries */
    hr_remote_prefetch remote_prefetch;
    hr_position position;
    int64_t epoch; /* of the last delivery taken */
    hr_engine_times times;
    int64_t *step_times; /* of the timed records: reading, then each step */
    hr_error failure;
    unsigned holds;     /* of the lock, of which a few are timed */
    int64_t held_since; /* 0 unless this one is */

    /* The consumer's alone. */
    hr_job_task consumer_task;
    int64_t deadline, left_at;
    int quick_returns;
    int64_t eager_nanoseconds; /* a return within these is quick */
};

void hr_engine_lock(hr_engine *engine);
void hr_engine_unlock(hr_engine *engine);

/* All of the rest need the lock. */

/* For the consumer. Unlocks while it sleeps. */
void hr_engine_sleep(hr_engine *engine, int64_t deadline);
void hr_engine_fail(hr_engine *engine, const hr_error *why);
void hr_engine_fail_for_memory(hr_engine *engine);
void hr_engine_give_back(hr_engine *engine, hr_order_slice *slice);
void hr_engine_remove_first_run(hr_engine *engine);

static inline bool hr_engine_is_feeder(const hr_engine *engine)
{
    return engine->root != engine;
}

/* The engine itself is number 0, and its feeders follow. */
static inline hr_engine *hr_engine_member(hr_engine *engine, size_t number)
{
    return number ? engine->feeders[number - 1] : engine;
}

/* Whether the consumer has something to return. A failure comes after the deliveries. */
static inline bool hr_engine_has_answer(const hr_engine *engine)
{
    return engine->deliveries.count ? hr_delivery_queue_can_take(&engine->deliveries)
                                    : engine->failure.status != HR_OK;
}

static inline hr_trace_span hr_engine_begin_span(const hr_engine *engine, const char *name)
{
    return hr_trace_begin(engine->options.chain->request.trace, name);
}

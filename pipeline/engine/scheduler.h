/* The engine's inside: its state, and the jobs that threads do for it. Only engine.c uses it, and
 * holds the lock around all calls but the last two. */
#pragma once

#include "pipeline/engine/disk_prefetch.h"
#include "pipeline/engine/engine.h"
#include "pipeline/engine/planner.h"
#include "pipeline/engine/remote_prefetch.h"

typedef struct ticket ticket;
struct ticket {
    hr_run run;
    hr_order_slice slice;
    ticket *next;
    bool scouted, parsed;
    int seat;
};

/* Does the engine's jobs on the pool for as long as there are any. */
typedef struct pump pump;

/* The pumps of the pool or of the lane: one per seat. */
typedef struct crew {
    hr_pool *pool;
    pump *pumps, *idle;
    int size;
    bool summoned; /* one of them has not begun yet */
} crew;

struct pump {
    hr_task task;
    hr_engine *engine;
    crew *crew;
    pump *next_idle;
    bool summoned;
};

struct hr_engine {
    hr_engine_options options;
    hr_workload workload;
    int seats;
    hr_run_parser *workers; /* by seat */
    hr_scout *scouts;       /* by seat of the lane; NULL where none are needed */
    hr_disk_prefetch *read_ahead;

    /* For the thread that is `committing`. */
    hr_batcher *batcher;
    hr_buf committed; /* of hr_delivery */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    hr_order *order;
    hr_planner planner;
    ticket *first, *last, *spare;
    int runs;
    ticket *unparsed; /* the first of those that scouts have planned and nobody parses yet */
    int64_t scouted_runs, scouted_bytes; /* how many there are; the mean size of one */
    crew pool, lane;
    int pumping;  /* pumps that are not idle */
    int jobs;     /* under way outside the lock */
    bool running; /* from the first next() until a seek */
    bool committing;
    bool filling_up;   /* the first run ends its epoch, and gives batches as they are wanted */
    bool cut;          /* the last delivery ends its epoch early, and all work ahead is of no use */
    bool waiting;      /* the consumer sleeps */
    bool helps_only;   /* and on a seat, perhaps the only one, so it must wake for each job */
    hr_buf deliveries; /* from `delivered` on */
    size_t delivered;
    int64_t queued;   /* batches among them */
    hr_error failure; /* follows them */
    hr_position position;
    hr_engine_times times;
    int64_t *shares;

    /* The consumer's alone. */
    pump consumer;
    hr_stage_counts *counts;
    int64_t deadline, left_at;
    int quick_returns;
};

static inline size_t waiting_deliveries(const hr_engine *engine)
{
    return HR_BUF_COUNT(engine->deliveries, hr_delivery) - engine->delivered;
}

static inline bool has_answer(const hr_engine *engine)
{
    return waiting_deliveries(engine) || engine->failure.status;
}

static inline hr_trace_span begin_span(const hr_engine *engine, const char *name)
{
    return hr_trace_begin(engine->options.chain->request.trace, name);
}

/* Whether the pool has something to do. */
bool hr_jobs_pending(hr_engine *engine);
void hr_jobs_summon(hr_engine *engine);
/* Unlocks while it works. False if there is nothing to do. */
bool hr_jobs_do_one(hr_engine *engine, int seat);
/* Drops all that was made ahead. No job may be running. */
void hr_jobs_drop(hr_engine *engine);
/* A pump's task. */
bool hr_jobs_pump(hr_task *task, int seat);
void hr_jobs_free(hr_engine *engine);

/* Keeps the pool busy with a reader's jobs, ahead of its consumer: loading blocks, permuting
 * windows, parsing runs, committing the runs in order, and collating the batches that commits have
 * drafted. Where there is an I/O pool, that does the loading, and fetches runs before they are
 * parsed.
 *
 * The engine's states. Jobs begin only while it is RUNNING, but batches that were drafted before it
 * was CUT or FAILED are still collated.
 *
 *               next()             a commit ends the epoch early
 *     STOPPED ----------> RUNNING -------------------------------> CUT
 *        ^                 |   |                                   | |
 *        |         seek(), |   | a failure               a failure | | the consumer takes the
 *        |          free() |   +-----------> FAILED <--------------+ | epoch's end; seek(),
 *        |  no job is      v                   | seek(), free()      | free()
 *        +------------- STOPPING <-------------+---------------------+
 *           under way
 *
 * A run that fails to load or to parse keeps its failure until it is committed, so that errors come
 * in order. Only then, or when the engine itself runs out of memory, is there "a failure". A batch
 * that runs out of memory as it is collated keeps that likewise, until the consumer comes to it.
 * The engine then stops, and goes from STOPPED to FAILED.
 *
 * A run's states. Its rows then wait in the delivery queue, as batches.
 *
 *        +------------------------+  it is an epoch's end, or its load or fetch failed
 *        |                        v
 *     PLANNED ---> PARSING ---> PARSED ---> COMMITTING ---> spare
 *      |   ^                                  |   ^
 *      v   |                                  v   |  the queue has room for another batch
 *     FETCHING (by the I/O pool)           FILLING_UP (an epoch's end, with `steps` still to give)
 *
 * A batch's states. One whose rows were all parsed in place is READY from the start.
 *
 *     DRAFTED ---> COLLATING ---> READY or FAILED ---> taken, once it is the first delivery
 *
 * Invariants, which the sanitizer builds assert whenever the lock is released:
 *  1. Only the first run is COMMITTING or FILLING_UP, so one thread at a time commits, and the runs
 *     come in their order.
 *  2. Each run that is FETCHING, PARSING or COMMITTING has a job under way, and so has each batch
 *     that is COLLATING. Each job is done by an active task or by the consumer.
 *  3. Drafts are claimed in their order, so the first delivery never waits for a later one.
 *  4. STOPPED has no job, run, delivery or failure. Runs are cancelled exactly while STOPPING.
 *  5. FAILED has a failure, which follows the deliveries. RUNNING and CUT have none.
 *  6. In CUT, the last delivery is the end of the epoch, and all work ahead is of no use.
 *
 * One lock guards the state, the order, the planner, the planned runs, the delivery queue, the job
 * tasks, the position and the times. A job works without it, on what is then its alone: its run,
 * its draft or its blocks, its seat's parser or prefetcher, and while COMMITTING the batcher. A
 * run's rows never change once it is committed, so any number of drafts may read them. The locks of
 * the pools, the batch pools, the placements, the slabs, the remote and an activity may be taken
 * inside the engine's, never the other way round. No step and no on_skip is called with it held.
 *
 * The engine of a mixture has a mixer in place of an order, and a feeder for each source:
 * feeders.h. Where records are sorted before they are parsed, the planner takes them from a sorter,
 * whose jobs are to measure and to sort: sorter.h.
 *
 * look_ahead.h says what bounds the work ahead, and so memory. */
#pragma once

#include "core/tensor/stage.h"
#include "pipeline/open/network.h"
#include "pipeline/slices/run_parser.h"
#include "queues/batch/joined_batches.h"
#include "queues/mix/mixer.h"

typedef struct hr_engine hr_engine;

/* What it points to outlives the engine. */
typedef struct hr_engine_options {
    hr_pool *pool;
    hr_network network; /* with an I/O pool, that does all the reading */
    const hr_selection *selection;
    const hr_batching *batching;
    const hr_chain *chain;
    const hr_allocator *allocator;
    int64_t prefetch;
    hr_working_memory memory;
    bool skips;
    bool watched; /* a wait may time out, so the consumer does no job, and jobs can be named */
    /* Of virtual ranks: so many other engines share the pool, the source and the network. */
    int64_t siblings;
    /* For a mixture, whose `selection` gives only the source and the seed. The other two are by
     * source. The options of the feeders need not outlive hr_engine_create(). */
    const hr_mixing *mixing;
    const char *const *source_names;
    const struct hr_engine_options *feeders;
} hr_engine_options;

/* Nanoseconds of work, over all threads. */
typedef struct hr_engine_times {
    int64_t loading, permuting, parsing, mixing, committing, collating;
    int64_t locked; /* between jobs, with the lock held; from a sample of the holds */
    int64_t serial; /* the longest work among those that only one thread at a time can do */
} hr_engine_times;

hr_status hr_engine_create(const hr_engine_options *options, hr_engine **engine, hr_error *err);
/* These four are as for a stage. Only the consumer calls them. */
hr_status hr_engine_next(hr_engine *engine, int64_t deadline, hr_stage_result *result,
                         hr_error *err);
void hr_engine_seek(hr_engine *engine, const hr_position *position);
hr_position hr_engine_position(const hr_engine *engine);
void hr_engine_free(hr_engine *engine);
/* The consumer comes from a sibling, and its pace there tells whether it is eager. */
void hr_engine_follow(hr_engine *engine, const hr_engine *sibling);
/* Begins to work ahead, as the first hr_engine_next() would. */
void hr_engine_start(hr_engine *engine);
/* Of its batches. */
const hr_layout *hr_engine_layout(const hr_engine *engine);
/* For a virtual rank that packs: from now on it collates into `joined`, no more than `prefetch`
 * batches ahead. The next batch that is taken has that `number`. */
void hr_engine_collate_into(hr_engine *engine, hr_joined_batches *joined, int64_t rank,
                            int64_t number);
/* The full position of a mixture is the engine's own, and then one for each source. */
void hr_engine_save(hr_engine *engine, hr_position *full);
void hr_engine_restore(hr_engine *engine, const hr_position *full);
/* Drops all that was made ahead. Until the next hr_engine_next(), no thread reads the selection or
 * the batching, so a computed order may be given other indices. */
void hr_engine_halt(hr_engine *engine);
/* A side read is one of the source by another thread than the consumer, who may be a double buffer
 * and stop the engine at any time. Between these two, that cancels no wait for the network. */
void hr_engine_begin_side_read(hr_engine *engine);
void hr_engine_end_side_read(hr_engine *engine);

/* Puts what a watched engine has been doing longest before the message. From any thread. */
void hr_engine_blame(hr_engine *engine, hr_error *err);
/* `step_times` gets how the timed records' time fell to reading, then to each step. */
hr_engine_times hr_engine_get_times(hr_engine *engine, int64_t *step_times);
/* For a mixture: a source's feeder, for hr_engine_get_times(), and what the source has given. */
hr_engine *hr_engine_feeder(const hr_engine *engine, size_t source);
hr_source_totals hr_engine_source_totals(hr_engine *engine, size_t source);

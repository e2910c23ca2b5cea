#include "pipeline/engine/engine.h"

#include "core/threads/lock.h"
#include "pipeline/engine/batch_steps.h"
#include "pipeline/engine/delivery_queue.h"
#include "pipeline/engine/disk_prefetch.h"
#include "pipeline/engine/job_tasks.h"
#include "pipeline/engine/planned_runs.h"
#include "pipeline/engine/planner.h"
#include "pipeline/engine/remote_prefetch.h"

/* So many runs may wait behind a slow one. */
#define RUNS_PER_SEAT 16
/* Skipped records fill no batch, so they need a bound of their own. */
#define MOST_DELIVERIES 4096
/* The I/O pool works so many records ahead at most: two for each of its connections. */
#define MOST_FETCHED_RECORDS 256
/* Asking whether a run has slept takes two system calls, too many for a shorter one. */
#define LONG_RUN_NANOSECONDS 50e3
/* A consumer that comes back this soon, this often in a row, is eager: see hr_pool_run(). */
#define EAGER_NANOSECONDS 20000
#define EAGER_CALLS 4

typedef enum engine_state { STOPPED, RUNNING, CUT, FAILED, STOPPING } engine_state;

typedef enum consumer_state {
    AWAKE,
    ASLEEP,
    ASLEEP_ON_SEAT /* which may be the only one, so it must wake for each job */
} consumer_state;

struct hr_engine {
    hr_engine_options options;
    hr_workload workload;
    int seats;
    hr_run_parser *parsers; /* by seat */
    hr_disk_prefetch *disk_prefetch;

    /* For the job that commits. */
    hr_batcher *batcher;
    hr_buf committed; /* of hr_delivery */

    hr_lock lock;
    pthread_cond_t changed; /* only the consumer waits for it */
    engine_state state;
    consumer_state consumer;
    int jobs; /* under way outside the lock */
    hr_job_tasks tasks, io_tasks;
    hr_order *order;
    hr_planner planner;
    hr_planned_runs runs;
    hr_delivery_queue deliveries;
    hr_remote_prefetch remote_prefetch;
    hr_position position;
    int64_t epoch; /* of the last delivery taken */
    hr_engine_times times;
    int64_t *step_times; /* of the timed records: reading, then each step */
    hr_error failure;

    /* The consumer's alone. */
    hr_job_task consumer_task;
    int64_t deadline, left_at;
    int quick_returns;
};

/* ---- The lock and the invariants ---- */

static int64_t most_runs(const hr_engine *engine)
{
    return (int64_t)RUNS_PER_SEAT * engine->seats + engine->planner.fetched_records;
}

static void check_runs(const hr_engine *engine)
{
    int count = 0, with_jobs = 0;
    for (const hr_planned_run *planned = engine->runs.first; planned; planned = planned->next) {
        hr_run_state state = planned->state;
        HR_INVARIANT(count == 0 || (state != HR_RUN_COMMITTING && state != HR_RUN_FILLING_UP));
        if (state == HR_RUN_FETCHING || state == HR_RUN_PARSING || state == HR_RUN_COMMITTING)
            with_jobs++;
        count++;
    }
    HR_INVARIANT(with_jobs <= engine->jobs);
    HR_INVARIANT(engine->jobs <= engine->tasks.active + engine->io_tasks.active + 1);
    HR_INVARIANT(count == engine->runs.count && count <= most_runs(engine));
}

static void check_invariants(const hr_engine *engine)
{
    const hr_delivery *last = hr_delivery_queue_last(&engine->deliveries);
    bool failed = engine->failure.status != HR_OK;
    check_runs(engine);
    HR_INVARIANT(engine->deliveries.batches <= (int64_t)engine->deliveries.count);
    HR_INVARIANT(atomic_load_explicit(&engine->workload.cancelled, memory_order_relaxed) ==
                 (engine->state == STOPPING));
    switch (engine->state) {
    case STOPPED: HR_INVARIANT(!engine->jobs && !engine->runs.count && !last && !failed); break;
    case RUNNING: HR_INVARIANT(!failed); break;
    case CUT: HR_INVARIANT(!failed && last && last->ends_epoch); break;
    case FAILED: HR_INVARIANT(failed); break;
    case STOPPING: break;
    }
}

static void lock(hr_engine *engine)
{
    hr_lock_acquire(&engine->lock);
}

static void unlock(hr_engine *engine)
{
    if (HR_CHECKING) check_invariants(engine);
    hr_lock_release(&engine->lock);
}

/* For the consumer. Unlocks while it sleeps. */
static void sleep_until_changed(hr_engine *engine, int64_t deadline)
{
    if (HR_CHECKING) check_invariants(engine);
    engine->consumer = hr_pool_is_seated(engine->options.pool) ? ASLEEP_ON_SEAT : ASLEEP;
    hr_lock_wait(&engine->lock, &engine->changed, deadline);
    engine->consumer = AWAKE;
}

/* ---- What there is to do. All of these need the lock. ---- */

static bool has_answer(const hr_engine *engine)
{
    return engine->deliveries.count || engine->failure.status;
}

static bool can_plan(const hr_engine *engine)
{
    return engine->runs.count < most_runs(engine) && engine->deliveries.count < MOST_DELIVERIES &&
           hr_planner_has_run(&engine->planner, engine->deliveries.batches, engine->epoch);
}

static bool fetches_runs(const hr_engine *engine)
{
    return hr_remote_prefetch_is_used(&engine->remote_prefetch);
}

static bool can_fetch(const hr_engine *engine)
{
    return fetches_runs(engine) && can_plan(engine) &&
           hr_remote_prefetch_has_room(&engine->remote_prefetch);
}

static bool can_parse(const hr_engine *engine)
{
    return fetches_runs(engine) ? hr_remote_prefetch_has_run(&engine->remote_prefetch)
                                : can_plan(engine);
}

static bool can_commit(const hr_engine *engine)
{
    const hr_planned_run *first = engine->runs.first;
    if (!first) return false;
    if (first->state == HR_RUN_FILLING_UP)
        return engine->deliveries.batches < engine->planner.depth;
    return first->state == HR_RUN_PARSED;
}

/* What the order needs of the pool, which leaves loads to an I/O pool. */
static hr_order_need order_need(hr_engine *engine)
{
    hr_order_need need = hr_order_needs(engine->order);
    return need == HR_NEEDS_LOAD && engine->io_tasks.pool ? HR_NEEDS_NOTHING : need;
}

static bool has_job(hr_engine *engine)
{
    return engine->state == RUNNING &&
           (can_parse(engine) || order_need(engine) || can_commit(engine));
}

static bool has_io_job(hr_engine *engine)
{
    return engine->state == RUNNING &&
           (hr_order_needs(engine->order) == HR_NEEDS_LOAD || can_fetch(engine));
}

static void submit_tasks(hr_engine *engine)
{
    HR_ASSERT_LOCKED(&engine->lock);
    if (hr_job_tasks_can_submit(&engine->tasks) && has_job(engine))
        hr_job_tasks_submit(&engine->tasks);
    if (hr_job_tasks_can_submit(&engine->io_tasks) && has_io_job(engine))
        hr_job_tasks_submit(&engine->io_tasks);
}

/* ---- Jobs. Each is called and returns with the lock held, and unlocks while it works. ---- */

static hr_trace_span begin_span(const hr_engine *engine, const char *name)
{
    return hr_trace_begin(engine->options.chain->request.trace, name);
}

static hr_trace_span begin_job_and_unlock(hr_engine *engine, const char *name)
{
    HR_INVARIANT(engine->state == RUNNING);
    engine->jobs++;
    submit_tasks(engine);
    unlock(engine);
    return begin_span(engine, name);
}

/* Returns the job's nanoseconds. The engine may have left RUNNING since the job began. */
static int64_t lock_and_end_job(hr_engine *engine, hr_trace_span span)
{
    int64_t nanoseconds = hr_trace_end(span);
    lock(engine);
    engine->jobs--;
    return nanoseconds;
}

static void fail(hr_engine *engine, const hr_error *why)
{
    engine->failure = *why;
    if (engine->state != STOPPING) engine->state = FAILED;
}

static void fail_for_memory(hr_engine *engine)
{
    hr_error why;
    (void)hr_no_memory(&why);
    fail(engine, &why);
}

/* `phase` is NULL once the job is done. */
static void watch(hr_engine *engine, int seat, const char *phase, const hr_order_slice *slice)
{
    if (engine->options.watched) hr_run_parser_watch(&engine->parsers[seat], phase, slice);
}

static void load_or_permute(hr_engine *engine, int seat, hr_order_need need)
{
    const hr_selection *selection = engine->options.selection;
    hr_order_job job = hr_order_claim(engine->order, need);
    bool shuffles = need == HR_NEEDS_PERMUTING && selection->shuffle;
    bool loads_blocks = need == HR_NEEDS_LOAD && selection->source->access == HR_BLOCKS;
    const char *phase = shuffles ? "shuffle" : "read";
    watch(engine, seat, phase, NULL);

    hr_trace_span span = begin_job_and_unlock(engine, phase);
    long sleeps = loads_blocks ? hr_thread_sleeps() : 0;
    hr_order_work(engine->order, &job);
    if (loads_blocks)
        hr_disk_prefetch_report(engine->disk_prefetch, HR_PREFETCH_BLOCKS, job.load.epoch,
                                job.load.last_turn, hr_thread_sleeps() != sleeps);
    int64_t nanoseconds = lock_and_end_job(engine, span);

    if (shuffles)
        engine->times.permuting += nanoseconds;
    else
        engine->times.loading += nanoseconds;
    watch(engine, seat, NULL, NULL);
    hr_order_finish(engine->order, &job);
}

static void remove_first_run(hr_engine *engine)
{
    hr_order_give_back(engine->order, &engine->runs.first->slice);
    hr_planned_runs_remove_first(&engine->runs);
}

/* Of the largest batch among `deliveries`: at least 1, or 0 if there is none. */
static size_t largest_batch_bytes(const hr_buf *deliveries)
{
    size_t bytes = 0;
    for (size_t i = 0; i < HR_BUF_COUNT(*deliveries, hr_delivery); i++) {
        const hr_host_batch *batch = HR_BUF_ITEMS(*deliveries, hr_delivery)[i].host_batch;
        if (!batch) continue;
        size_t own = hr_host_batch_bytes(batch) + 1;
        bytes = HR_MAX(bytes, own);
    }
    return bytes;
}

static void commit_first_run(hr_engine *engine)
{
    hr_planned_run *planned = engine->runs.first;
    hr_buf *committed = &engine->committed;
    planned->state = HR_RUN_COMMITTING;

    hr_trace_span span = begin_job_and_unlock(engine, "batch");
    hr_error why;
    hr_commit_result result = hr_batcher_commit(engine->batcher, &planned->run, committed, &why);
    hr_batch_steps_run(&engine->options, committed);
    size_t batch_bytes = largest_batch_bytes(committed);
    int64_t nanoseconds = lock_and_end_job(engine, span);

    engine->times.batching += nanoseconds;
    if (result == HR_COMMIT_FAILED) fail(engine, &why);
    if (result == HR_COMMIT_CUT && engine->state == RUNNING) engine->state = CUT;
    if (committed->size && !hr_delivery_queue_add(&engine->deliveries, committed))
        fail_for_memory(engine);
    hr_planner_committed(&engine->planner, &planned->run, batch_bytes);
    if (result == HR_COMMIT_FILLING_UP)
        planned->state = HR_RUN_FILLING_UP;
    else
        remove_first_run(engine);
    if (engine->consumer != AWAKE && has_answer(engine)) pthread_cond_signal(&engine->changed);
}

static void commit_runs(hr_engine *engine)
{
    while (engine->state == RUNNING && can_commit(engine)) commit_first_run(engine);
}

/* Keeps the lock. NULL when out of memory, which fails the engine. */
static hr_planned_run *plan_run(hr_engine *engine, int seat)
{
    hr_planned_run *planned = hr_planned_runs_add(&engine->runs, seat);
    if (planned)
        hr_planner_plan(&engine->planner, seat, &planned->run, &planned->slice);
    else
        fail_for_memory(engine);
    return planned;
}

static void parse_run(hr_engine *engine, int seat, hr_planned_run *planned)
{
    hr_run_parser *parser = &engine->parsers[seat];
    const hr_order_slice *slice = &planned->slice;
    bool reads_disk = !slice->records && !fetches_runs(engine) &&
                      hr_planner_expects(&engine->planner, &planned->run) >= LONG_RUN_NANOSECONDS;
    planned->state = HR_RUN_PARSING;
    watch(engine, seat, "read", slice);

    hr_trace_span span = begin_job_and_unlock(engine, "parse");
    long sleeps = reads_disk ? hr_thread_sleeps() : 0;
    hr_run_parser_parse(parser, &engine->workload, slice, &planned->run);
    if (reads_disk)
        hr_disk_prefetch_report(engine->disk_prefetch, HR_PREFETCH_RECORDS, slice->start.epoch,
                                slice->start.records + slice->count - 1,
                                hr_thread_sleeps() != sleeps);
    int64_t nanoseconds = lock_and_end_job(engine, span);

    watch(engine, seat, NULL, NULL);
    engine->times.parsing += nanoseconds;
    hr_run_parser_move_times(parser, engine->step_times);
    hr_planner_parsed(&engine->planner, &planned->run, nanoseconds);
}

static void parse_next_run(hr_engine *engine, int seat)
{
    hr_planned_run *planned = fetches_runs(engine)
                                  ? hr_remote_prefetch_take(&engine->remote_prefetch)
                                  : plan_run(engine, seat);
    if (!planned) return;
    /* An epoch's end or a failure has no records, and only keeps its turn. */
    if (!planned->run.status) parse_run(engine, seat, planned);
    hr_order_give_back(engine->order, &planned->slice);
    planned->state = HR_RUN_PARSED;
    commit_runs(engine);
}

/* False if there is nothing to do. Parsing goes before loading, while the bytes are in cache; but a
 * stream loads on one thread only, so it must never wait. */
static bool do_job(hr_engine *engine, int seat)
{
    HR_ASSERT_LOCKED(&engine->lock);
    if (engine->state != RUNNING) return false;
    hr_order_need need = order_need(engine);
    bool urgent =
        need == HR_NEEDS_PERMUTING ||
        (need && engine->seats > 1 && engine->options.selection->source->access == HR_STREAMS);
    if (can_commit(engine))
        commit_runs(engine);
    else if (!urgent && can_parse(engine))
        parse_next_run(engine, seat);
    else if (need)
        load_or_permute(engine, seat, need);
    else
        return false;
    return true;
}

/* Of the I/O pool's time, only what it computes counts as reading; but all of a callback's does. */
static void lock_and_end_io_job(hr_engine *engine, hr_trace_span span, int64_t cpu_before)
{
    int64_t computed = hr_thread_cpu_time() - cpu_before;
    int64_t elapsed = lock_and_end_job(engine, span);
    engine->times.loading += engine->options.selection->source->may_block ? elapsed : computed;
}

static void fetch_blocks(hr_engine *engine)
{
    hr_order_job job = hr_order_claim(engine->order, HR_NEEDS_LOAD);
    hr_trace_span span = begin_job_and_unlock(engine, "fetch");
    int64_t cpu = hr_thread_cpu_time();
    hr_order_work(engine->order, &job);
    lock_and_end_io_job(engine, span, cpu);
    hr_order_finish(engine->order, &job);
}

static void fetch_next_run(hr_engine *engine, int io_seat)
{
    hr_remote_prefetch *prefetch = &engine->remote_prefetch;
    /* Which seat of the pool will parse it is not known yet. */
    hr_planned_run *planned = plan_run(engine, 0);
    if (!planned) return;
    hr_remote_prefetch_begin(prefetch, planned);
    if (planned->run.status) return;
    planned->state = HR_RUN_FETCHING;

    hr_trace_span span = begin_job_and_unlock(engine, "fetch");
    int64_t cpu = hr_thread_cpu_time();
    int64_t bytes = hr_remote_prefetch_read(prefetch, io_seat, &engine->workload, planned);
    lock_and_end_io_job(engine, span, cpu);

    hr_remote_prefetch_measure(prefetch, bytes);
    planned->state = HR_RUN_PLANNED;
}

/* False if there is nothing to do. */
static bool do_io_job(hr_engine *engine, int io_seat)
{
    HR_ASSERT_LOCKED(&engine->lock);
    if (!has_io_job(engine)) return false;
    if (hr_order_needs(engine->order) == HR_NEEDS_LOAD)
        fetch_blocks(engine);
    else
        fetch_next_run(engine, io_seat);
    return true;
}

/* ---- Tasks, which the pools call without the lock. Each call does one job. ---- */

static hr_engine *engine_of(hr_task *task)
{
    return ((hr_job_task *)task)->owner;
}

static bool should_wake_consumer(hr_engine *engine)
{
    if (engine->consumer == AWAKE) return false;
    if (has_answer(engine) || engine->state == STOPPING || engine->state == STOPPED) return true;
    return engine->consumer == ASLEEP_ON_SEAT && has_job(engine);
}

/* Unless `again`, the engine may be freed as soon as this has unlocked. */
static void end_task_and_unlock(hr_engine *engine, hr_job_tasks *tasks, hr_task *task, bool again)
{
    if (!again) hr_job_tasks_retire(tasks, (hr_job_task *)task);
    /* Each pool makes work for the other. */
    if (engine->io_tasks.pool) submit_tasks(engine);
    if (should_wake_consumer(engine)) pthread_cond_signal(&engine->changed);
    unlock(engine);
}

static bool run_task(hr_task *task, int seat)
{
    hr_engine *engine = engine_of(task);
    lock(engine);
    hr_job_tasks_begin(&engine->tasks, (hr_job_task *)task);
    bool again = do_job(engine, seat) && has_job(engine);
    end_task_and_unlock(engine, &engine->tasks, task, again);
    return again;
}

static bool run_io_task(hr_task *task, int seat)
{
    hr_engine *engine = engine_of(task);
    lock(engine);
    hr_job_tasks_begin(&engine->io_tasks, (hr_job_task *)task);
    bool again = do_io_job(engine, seat) && has_io_job(engine);
    end_task_and_unlock(engine, &engine->io_tasks, task, again);
    return again;
}

/* ---- The consumer ---- */

static bool is_late(const hr_engine *engine)
{
    return engine->deadline && hr_now() >= engine->deadline;
}

/* The consumer's own task, which does jobs until one gives it an answer. */
static bool run_consumer_task(hr_task *task, int seat)
{
    hr_engine *engine = engine_of(task);
    lock(engine);
    while (!has_answer(engine))
        if (!do_job(engine, seat) || is_late(engine)) break;
    submit_tasks(engine);
    unlock(engine);
    return false;
}

/* Drops all that was made ahead. Unlocks while it waits for the jobs under way. */
static void stop(hr_engine *engine)
{
    HR_ASSERT_LOCKED(&engine->lock);
    engine->state = STOPPING;
    atomic_store(&engine->workload.cancelled, true);
    hr_remote_interrupt(engine->options.network.remote, true);
    while (engine->jobs) sleep_until_changed(engine, 0);
    hr_remote_interrupt(engine->options.network.remote, false);
    atomic_store(&engine->workload.cancelled, false);
    while (engine->runs.first) remove_first_run(engine);
    hr_remote_prefetch_clear(&engine->remote_prefetch);
    hr_delivery_queue_clear(&engine->deliveries);
    engine->failure.status = HR_OK;
    engine->state = STOPPED;
}

static void move_to(hr_engine *engine, const hr_position *position)
{
    HR_INVARIANT(engine->state == STOPPED);
    engine->position = *position;
    engine->epoch = position->epoch;
    hr_order_seek(engine->order, position);
    hr_planner_seek(&engine->planner, position);
    hr_batcher_seek(engine->batcher, position);
}

/* A job may get stuck, so a consumer with a deadline takes one only where that saves much time. */
static bool may_help(const hr_engine *engine, bool eager)
{
    const hr_engine_options *options = &engine->options;
    return !engine->deadline || hr_pool_is_seated(options->pool) ||
           (eager && !options->watched && !options->selection->source->may_block);
}

/* Unlocks while it helps or sleeps. */
static void wait_for_answer(hr_engine *engine)
{
    bool eager = engine->quick_returns >= EAGER_CALLS;
    while (!has_answer(engine) && !is_late(engine)) {
        bool helped = false;
        if (may_help(engine, eager) && has_job(engine)) {
            int64_t deadline = engine->deadline;
            unlock(engine);
            helped =
                hr_pool_run(engine->options.pool, &engine->consumer_task.task, eager, deadline);
            lock(engine);
        }
        if (helped || has_answer(engine)) continue;
        submit_tasks(engine);
        sleep_until_changed(engine, engine->deadline);
    }
}

static void pass_delivery(hr_engine *engine, const hr_delivery *delivery)
{
    if (delivery->skipped) return;
    /* A position within a bucket lies at the bucket's start, which may be in an earlier epoch. */
    engine->epoch = HR_MAX(engine->epoch, delivery->after.epoch);
    /* Rows from before such an end are still to come, so it is no place to resume from. */
    if (delivery->ends_epoch && engine->options.batching->spans_epochs) return;
    engine->position = delivery->after;
}

/* Called without the lock. Adds to `*waited`. */
static hr_status take_delivery(hr_engine *engine, hr_delivery *delivery, int64_t *waited,
                               hr_error *err)
{
    lock(engine);
    if (engine->state == STOPPED) engine->state = RUNNING;
    if (!has_answer(engine)) {
        hr_trace_span span = begin_span(engine, "wait for batch");
        wait_for_answer(engine);
        *waited += hr_trace_end(span);
    }
    hr_status rc = HR_OK;
    if (engine->deliveries.count) {
        *delivery = hr_delivery_queue_take(&engine->deliveries);
        pass_delivery(engine, delivery);
        if (engine->state == CUT && !engine->deliveries.count) {
            stop(engine);
            move_to(engine, &delivery->after);
            engine->state = RUNNING;
        }
    } else {
        rc = engine->state == FAILED ? hr_error_copy(err, &engine->failure) : HR_PENDING;
    }
    submit_tasks(engine);
    unlock(engine);
    return rc;
}

static void report_skip(hr_stage_result *result, hr_error *why)
{
    result->counts.skipped++;
    if (result->on_skip) result->on_skip(result->on_skip_data, why);
    hr_free(why);
}

static bool ends_last_pass(const hr_engine *engine, const hr_delivery *delivery)
{
    return delivery->ends_epoch && !delivery->after.passes &&
           engine->options.batching->epochs != HR_FOREVER;
}

hr_status hr_engine_next(hr_engine *engine, int64_t deadline, hr_stage_result *result,
                         hr_error *err)
{
    bool quick = hr_now() - engine->left_at < EAGER_NANOSECONDS;
    engine->quick_returns = quick ? HR_MIN(engine->quick_returns + 1, EAGER_CALLS) : 0;
    engine->deadline = deadline;
    hr_delivery delivery;
    do {
        hr_status rc = take_delivery(engine, &delivery, &result->counts.waited, err);
        if (rc) return rc;
        result->counts.samples += delivery.samples;
        result->counts.bytes += delivery.bytes;
        if (delivery.skipped) report_skip(result, delivery.skipped);
        if (ends_last_pass(engine, &delivery)) return HR_END;
        if (!delivery.host_batch && is_late(engine)) return HR_PENDING;
    } while (!delivery.host_batch);
    result->counts.batches++;
    result->batch = &delivery.host_batch->batch;
    engine->left_at = hr_now();
    return HR_OK;
}

void hr_engine_seek(hr_engine *engine, const hr_position *position)
{
    lock(engine);
    /* A loop that names each epoch as it begins keeps what was made ahead. */
    if (engine->state == FAILED || memcmp(position, &engine->position, sizeof *position) != 0) {
        stop(engine);
        move_to(engine, position);
    }
    unlock(engine);
}

hr_position hr_engine_position(const hr_engine *engine)
{
    return engine->position;
}

/* ---- Making and freeing ---- */

static size_t timed_stages(const hr_engine *engine)
{
    return (size_t)engine->options.chain->binder.step_count + 1;
}

static bool use_io_pool(hr_engine *engine, hr_pool *io_pool)
{
    const hr_selection *selection = engine->options.selection;
    if (!hr_job_tasks_init(&engine->io_tasks, io_pool, run_io_task, engine)) return false;
    return !hr_reads_while_parsing(selection) ||
           hr_remote_prefetch_init(&engine->remote_prefetch, hr_pool_seats(io_pool),
                                   selection->fetch_ahead_bytes);
}

static bool make_parts(hr_engine *engine)
{
    const hr_engine_options *options = &engine->options;
    const hr_chain *chain = options->chain;
    engine->parsers = hr_run_parsers_create(engine->seats);
    engine->step_times = hr_calloc(timed_stages(engine), sizeof *engine->step_times);
    engine->order = hr_order_create(options->selection, engine->seats, options->memory);
    engine->batcher = hr_batcher_create(options->batching, &chain->layout, options->allocator);
    engine->disk_prefetch =
        hr_disk_prefetch_create(&engine->workload, options->memory.disk_prefetch);
    if (!engine->parsers || !engine->step_times || !engine->order || !engine->batcher ||
        !engine->disk_prefetch)
        return false;
    if (!hr_job_tasks_init(&engine->tasks, options->pool, run_task, engine)) return false;
    if (options->network.io_pool && !use_io_pool(engine, options->network.io_pool)) return false;
    engine->runs = (hr_planned_runs){.layout = &chain->layout, .allocator = options->allocator};
    engine->planner =
        (hr_planner){.batching = options->batching,
                     .order = engine->order,
                     .batch_pool = hr_batcher_pool(engine->batcher),
                     .lends = !chain->emits && hr_batcher_lends(engine->batcher),
                     .seats = engine->seats,
                     .fetched_records = fetches_runs(engine) ? MOST_FETCHED_RECORDS : 0,
                     .prefetch = options->prefetch,
                     .memory = options->memory.stream};
    move_to(engine, &(hr_position){0});
    return true;
}

hr_status hr_engine_create(const hr_engine_options *options, hr_engine **engine, hr_error *err)
{
    *engine = NULL;
    hr_engine *made = hr_calloc(1, sizeof *made);
    if (!made) return hr_no_memory(err);
    made->options = *options;
    made->workload = (hr_workload){.selection = options->selection,
                                   .batching = options->batching,
                                   .chain = options->chain,
                                   .skips = options->skips,
                                   .watched = options->watched};
    made->seats = hr_pool_seats(options->pool);
    made->consumer_task = (hr_job_task){.task.run = run_consumer_task, .owner = made};
    hr_lock_init(&made->lock);
    hr_cond_init(&made->changed);
    if (!make_parts(made)) {
        hr_engine_free(made);
        return hr_no_memory(err);
    }
    *engine = made;
    return HR_OK;
}

void hr_engine_free(hr_engine *engine)
{
    if (!engine) return;
    lock(engine);
    stop(engine);
    hr_job_tasks_cancel(&engine->tasks);
    hr_job_tasks_cancel(&engine->io_tasks);
    while (engine->tasks.active || engine->io_tasks.active) sleep_until_changed(engine, 0);
    unlock(engine);
    hr_disk_prefetch_free(engine->disk_prefetch);
    hr_remote_prefetch_free(&engine->remote_prefetch);
    hr_job_tasks_free(&engine->tasks);
    hr_job_tasks_free(&engine->io_tasks);
    hr_planned_runs_free(&engine->runs);
    hr_run_parsers_free(engine->parsers, engine->seats);
    hr_planner_free(&engine->planner);
    hr_batcher_free(engine->batcher);
    hr_order_free(engine->order);
    hr_delivery_queue_free(&engine->deliveries);
    hr_buf_free(&engine->committed);
    pthread_cond_destroy(&engine->changed);
    hr_lock_destroy(&engine->lock);
    hr_free(engine->step_times);
    hr_free(engine);
}

/* ---- Reports ---- */

void hr_engine_blame(hr_engine *engine, hr_error *err)
{
    lock(engine);
    hr_run_parser *oldest = hr_run_parsers_longest_busy(engine->parsers, engine->seats);
    const char *awaited = hr_remote_awaited(engine->options.network.remote);
    if (oldest)
        hr_run_parser_describe(oldest, engine->options.selection, err);
    else if (awaited)
        hr_error_prefix(err, "%s: fetch", awaited);
    else if (engine->jobs && engine->options.selection->source->may_block)
        hr_error_prefix(err, "the source's callback: read");
    else
        hr_error_prefix(err, "%s", has_answer(engine) ? "upload" : "waiting for a free thread");
    unlock(engine);
}

hr_engine_times hr_engine_get_times(hr_engine *engine, int64_t *step_times)
{
    lock(engine);
    hr_engine_times times = engine->times;
    memcpy(step_times, engine->step_times, timed_stages(engine) * sizeof *step_times);
    unlock(engine);
    return times;
}

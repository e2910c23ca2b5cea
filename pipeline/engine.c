#include "pipeline/engine.h"

#include "core/clock.h"
#include "pipeline/batch_steps.h"
#include "pipeline/planner.h"
#include "queues/read_ahead.h"

/* So many runs may wait behind a slow one. */
#define RUNS_PER_SEAT 16
#define MOST_DELIVERIES 4096
/* A consumer that comes back this soon, this often in a row, is eager: see hr_pool_run(). */
#define EAGER_NANOSECONDS 20000
#define EAGER_CALLS 4
/* Asking whether a run has slept takes two system calls, too many for a shorter one. */
#define WATCHED_RUN_NANOSECONDS 50e3

typedef struct ticket ticket;
struct ticket {
    hr_run run;
    ticket *next;
    bool parsed;
    int seat;
};

/* Does the engine's jobs on the pool for as long as there are any. */
typedef struct pump pump;
struct pump {
    hr_task task;
    hr_engine *engine;
    pump *next_idle;
    bool summoned;
};

struct hr_engine {
    hr_engine_options options;
    hr_workload workload;
    int seats;
    hr_worker *workers; /* by seat */
    pump *pumps;        /* one per seat */
    hr_read_ahead *read_ahead;

    /* For the thread that is `committing`. */
    hr_batcher *batcher;
    hr_buf committed; /* of hr_delivery */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    hr_order *order;
    hr_planner planner;
    ticket *first, *last, *spare;
    int runs;
    pump *idle;
    int pumping;   /* pumps that the pool has */
    bool summoned; /* one of those has not begun yet */
    int jobs;      /* under way outside the lock */
    bool running;  /* from the first next() until a seek */
    bool committing;
    bool filling_up;   /* the first run ends its epoch, and gives batches as they are wanted */
    bool cut;          /* the last delivery ends its epoch early, and all work ahead is of no use */
    bool waiting;      /* the consumer sleeps */
    hr_buf deliveries; /* from `delivered` on */
    size_t delivered;
    int64_t queued;   /* batches among them */
    hr_error failure; /* follows them */
    hr_position position;
    hr_engine_times times;
    int64_t *shares;

    /* The consumer's alone. */
    pump consumer;
    hr_engine_counts counts;
    int64_t deadline, left_at;
    int quick_returns;
};

static size_t waiting_deliveries(const hr_engine *engine)
{
    return HR_BUF_COUNT(engine->deliveries, hr_delivery) - engine->delivered;
}

static bool has_answer(const hr_engine *engine)
{
    return waiting_deliveries(engine) || engine->failure.status;
}

static bool has_run(const hr_engine *engine)
{
    return engine->runs < RUNS_PER_SEAT * engine->seats &&
           waiting_deliveries(engine) < MOST_DELIVERIES &&
           hr_planner_has_run(&engine->planner, engine->queued, engine->position.epoch);
}

static bool is_working(const hr_engine *engine)
{
    return engine->running && !engine->failure.status && !engine->cut;
}

static bool can_commit(const hr_engine *engine)
{
    return engine->first && engine->first->parsed &&
           (!engine->filling_up || engine->queued < engine->planner.depth);
}

static bool has_job(hr_engine *engine)
{
    return is_working(engine) && (has_run(engine) || hr_order_needs(engine->order) ||
                                  (!engine->committing && can_commit(engine)));
}

/* Each pump that finds work summons the next, so they all wake if there is enough. */
static void summon(hr_engine *engine)
{
    if (!engine->idle || engine->summoned || !has_job(engine)) return;
    pump *next = engine->idle;
    engine->idle = next->next_idle;
    next->summoned = engine->summoned = true;
    engine->pumping++;
    hr_pool_submit(engine->options.pool, &next->task);
}

static hr_trace_span begin_span(const hr_engine *engine, const char *name)
{
    return hr_trace_begin(engine->options.chain->request.trace, name);
}

static hr_trace_span begin_job(hr_engine *engine, const char *name)
{
    engine->jobs++;
    summon(engine);
    pthread_mutex_unlock(&engine->lock);
    return begin_span(engine, name);
}

static int64_t end_job(hr_engine *engine, hr_trace_span span)
{
    int64_t nanoseconds = hr_trace_end(span);
    pthread_mutex_lock(&engine->lock);
    engine->jobs--;
    return nanoseconds;
}

/* `stage` is NULL once the job is done. */
static void watch(hr_engine *engine, int seat, const char *stage, const hr_stretch *stretch)
{
    if (!engine->options.watched) return;
    hr_worker *worker = &engine->workers[seat];
    worker->busy_since = stage ? hr_now() : 0;
    worker->stretch = stretch;
    atomic_store(&worker->activity.stage, stage);
    atomic_store(&worker->activity.record, 0);
    hr_activity_watch(stage ? &worker->activity : NULL);
}

static void do_order_job(hr_engine *engine, int seat, hr_order_need need)
{
    hr_order_job job = hr_order_claim(engine->order, need);
    bool shuffled = need == HR_NEEDS_PERMUTING && engine->options.selection->shuffle;
    const char *stage = shuffled ? "shuffle" : "read";
    watch(engine, seat, stage, NULL);
    hr_trace_span span = begin_job(engine, stage);
    bool reads = !job.window && engine->options.selection->source->access == HR_BLOCKS;
    long sleeps = reads ? hr_thread_sleeps() : 0;
    hr_order_work(engine->order, &job);
    if (reads)
        hr_read_ahead_report(engine->read_ahead, job.load.epoch, job.load.last_turn, true,
                             hr_thread_sleeps() != sleeps);
    int64_t nanoseconds = end_job(engine, span);
    *(shuffled ? &engine->times.permuting : &engine->times.loading) += nanoseconds;
    watch(engine, seat, NULL, NULL);
    hr_order_finish(engine->order, &job);
}

static void discard(hr_buf *deliveries, size_t from)
{
    for (size_t i = from; i < HR_BUF_COUNT(*deliveries, hr_delivery); i++)
        hr_delivery_discard(&HR_BUF_ITEMS(*deliveries, hr_delivery)[i]);
    deliveries->size = 0;
}

/* Hands what was committed to the consumer. Returns the bytes of its largest batch. */
static size_t publish(hr_engine *engine)
{
    hr_buf *queue = &engine->deliveries, *committed = &engine->committed;
    if (!committed->size) return 0;
    size_t left = waiting_deliveries(engine), bytes = 0;
    if (engine->delivered > left) {
        queue->size = left * sizeof(hr_delivery);
        memcpy(queue->data, queue->data + engine->delivered * sizeof(hr_delivery), queue->size);
        engine->delivered = 0;
    }
    if (!hr_buf_append(queue, committed->data, committed->size)) {
        discard(committed, 0);
        (void)hr_no_memory(&engine->failure);
    }
    for (size_t i = 0; i < HR_BUF_COUNT(*committed, hr_delivery); i++) {
        const hr_tray *tray = HR_BUF_ITEMS(*committed, hr_delivery)[i].tray;
        engine->queued += tray != NULL;
        if (tray) bytes = HR_MAX(bytes, hr_tray_bytes(tray) + 1);
    }
    committed->size = 0;
    return bytes;
}

static void retire_first(hr_engine *engine)
{
    ticket *done = engine->first;
    engine->first = done->next;
    engine->runs--;
    hr_run_clear(&done->run);
    done->next = engine->spare;
    engine->spare = done;
}

static void commit_runs(hr_engine *engine)
{
    if (engine->committing) return;
    engine->committing = true;
    while (is_working(engine) && can_commit(engine)) {
        hr_run *run = &engine->first->run;
        hr_error err;
        hr_trace_span span = begin_job(engine, "batch");
        hr_status rc = hr_batcher_commit(engine->batcher, run, &engine->committed, &err);
        hr_batch_steps_run(&engine->options, &engine->committed);
        int64_t nanoseconds = end_job(engine, span);
        engine->times.batching += nanoseconds;
        if (rc < 0) engine->failure = err;
        engine->filling_up = rc == HR_PENDING;
        engine->cut = rc == HR_END;
        hr_planner_committed(&engine->planner, run, publish(engine));
        if (!engine->filling_up) retire_first(engine);
        if (engine->waiting && has_answer(engine)) pthread_cond_signal(&engine->changed);
    }
    engine->committing = false;
}

static void free_ticket(ticket *unused)
{
    hr_rows_free(&unused->run.rows);
    hr_buf_free(&unused->run.oddities);
    hr_free(unused);
}

/* Prefers one that this seat has used, whose memory may still be in its cache. */
static ticket *take_ticket(hr_engine *engine, int seat)
{
    ticket **link = &engine->spare;
    while (*link && (*link)->seat != seat) link = &(*link)->next;
    if (!*link) link = &engine->spare;
    ticket *taken = *link;
    if (taken) {
        *link = taken->next;
    } else if ((taken = hr_calloc(1, sizeof *taken)) &&
               !hr_rows_init(&taken->run.rows, &engine->options.chain->layout,
                             engine->options.allocator)) {
        free_ticket(taken);
        taken = NULL;
    }
    if (!taken) return NULL;
    taken->next = NULL;
    taken->parsed = false;
    taken->seat = seat;
    *(engine->first ? &engine->last->next : &engine->first) = taken;
    engine->last = taken;
    engine->runs++;
    return taken;
}

static void collect_shares(hr_engine *engine, hr_runner *runner)
{
    for (int i = 0; runner && i <= runner->step_count; i++) {
        engine->shares[i] += runner->times[i];
        runner->times[i] = 0;
    }
}

static void do_run(hr_engine *engine, int seat)
{
    ticket *job = take_ticket(engine, seat);
    if (!job) {
        (void)hr_no_memory(&engine->failure);
        return;
    }
    hr_stretch stretch;
    hr_planner_plan(&engine->planner, seat, &job->run, &stretch);
    if (!job->run.status) {
        bool reads = !stretch.records &&
                     hr_planner_expects(&engine->planner, &job->run) >= WATCHED_RUN_NANOSECONDS;
        watch(engine, seat, "read", &stretch);
        hr_trace_span span = begin_job(engine, "parse");
        long sleeps = reads ? hr_thread_sleeps() : 0;
        hr_worker_parse(&engine->workers[seat], &engine->workload, &stretch, &job->run);
        if (reads)
            hr_read_ahead_report(engine->read_ahead, stretch.start.epoch,
                                 stretch.start.records + stretch.count - 1, false,
                                 hr_thread_sleeps() != sleeps);
        int64_t nanoseconds = end_job(engine, span);
        watch(engine, seat, NULL, NULL);
        engine->times.parsing += nanoseconds;
        collect_shares(engine, engine->workers[seat].runner);
        hr_planner_parsed(&engine->planner, &job->run, nanoseconds);
    }
    hr_order_give_back(engine->order, &stretch);
    job->parsed = true;
    commit_runs(engine);
}

/* Parsing goes before loading, while the bytes are in cache; but a stream loads on one thread only,
 * so it must never wait. False if there is nothing to do. */
static bool do_job(hr_engine *engine, int seat)
{
    if (!is_working(engine)) return false;
    hr_order_need need = hr_order_needs(engine->order);
    bool urgent =
        need == HR_NEEDS_PERMUTING ||
        (need && engine->seats > 1 && engine->options.selection->source->access == HR_STREAMS);
    if (!engine->committing && can_commit(engine))
        commit_runs(engine);
    else if (!urgent && has_run(engine))
        do_run(engine, seat);
    else if (need)
        do_order_job(engine, seat, need);
    else
        return false;
    return true;
}

static void retire_pump(hr_engine *engine, pump *self)
{
    self->next_idle = engine->idle;
    engine->idle = self;
    engine->pumping--;
}

static bool run_pump(hr_task *task, int seat)
{
    pump *self = (pump *)task;
    hr_engine *engine = self->engine;
    pthread_mutex_lock(&engine->lock);
    if (self->summoned) self->summoned = engine->summoned = false;
    bool again = do_job(engine, seat) && has_job(engine);
    if (!again) retire_pump(engine, self);
    if (engine->waiting && (has_answer(engine) || !engine->running))
        pthread_cond_signal(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
    return again;
}

static bool is_late(const hr_engine *engine)
{
    return engine->deadline && hr_now() >= engine->deadline;
}

static bool run_consumer(hr_task *task, int seat)
{
    hr_engine *engine = ((pump *)task)->engine;
    pthread_mutex_lock(&engine->lock);
    while (!has_answer(engine) && do_job(engine, seat) && !is_late(engine)) {
    }
    summon(engine);
    pthread_mutex_unlock(&engine->lock);
    return false;
}

static void sleep_until_changed(hr_engine *engine, int64_t deadline)
{
    engine->waiting = true;
    hr_cond_wait_until(&engine->changed, &engine->lock, deadline);
    engine->waiting = false;
}

/* Waits for the jobs under way, and drops all that was made ahead. */
static void stop(hr_engine *engine)
{
    engine->running = false;
    atomic_store(&engine->workload.cancelled, true);
    while (engine->jobs) sleep_until_changed(engine, 0);
    atomic_store(&engine->workload.cancelled, false);
    while (engine->first) retire_first(engine);
    discard(&engine->deliveries, engine->delivered);
    engine->delivered = 0;
    engine->queued = 0;
    engine->failure.status = HR_OK;
    engine->filling_up = engine->cut = false;
}

static void start_at(hr_engine *engine, const hr_position *position)
{
    engine->position = *position;
    hr_order_seek(engine->order, position);
    hr_planner_seek(&engine->planner, position->epoch);
    hr_batcher_seek(engine->batcher, position);
}

/* A job may get stuck, so a consumer with a deadline takes one only where that saves much time. */
static bool may_help(const hr_engine *engine, bool eager)
{
    const hr_engine_options *options = &engine->options;
    return !engine->deadline || hr_pool_is_seated(options->pool) ||
           (eager && !options->watched && !options->selection->source->may_block);
}

static void wait_for_answer(hr_engine *engine)
{
    bool eager = engine->quick_returns >= EAGER_CALLS;
    while (!has_answer(engine) && !is_late(engine)) {
        bool helped = false;
        if (may_help(engine, eager) && has_job(engine)) {
            pthread_mutex_unlock(&engine->lock);
            helped = hr_pool_run(engine->options.pool, &engine->consumer.task, eager);
            pthread_mutex_lock(&engine->lock);
        }
        if (helped || has_answer(engine)) continue;
        summon(engine);
        sleep_until_changed(engine, engine->deadline);
    }
}

static hr_status take_delivery(hr_engine *engine, hr_delivery *delivery, hr_error *err)
{
    pthread_mutex_lock(&engine->lock);
    engine->running = true;
    if (!has_answer(engine)) {
        hr_trace_span span = begin_span(engine, "wait for batch");
        wait_for_answer(engine);
        engine->counts.waited += hr_trace_end(span);
    }
    hr_status rc = HR_OK;
    if (waiting_deliveries(engine)) {
        *delivery = HR_BUF_ITEMS(engine->deliveries, hr_delivery)[engine->delivered++];
        engine->queued -= delivery->tray != NULL;
        if (!delivery->skipped) engine->position = delivery->after;
        if (engine->cut && !has_answer(engine)) {
            stop(engine);
            start_at(engine, &delivery->after);
            engine->running = true;
        }
    } else {
        rc = engine->failure.status ? hr_error_copy(err, &engine->failure) : HR_PENDING;
    }
    summon(engine);
    pthread_mutex_unlock(&engine->lock);
    return rc;
}

hr_status hr_engine_next(hr_engine *engine, int64_t deadline, hr_batch **batch, hr_error *err)
{
    const hr_engine_options *options = &engine->options;
    bool quick = hr_now() - engine->left_at < EAGER_NANOSECONDS;
    engine->quick_returns = quick ? HR_MIN(engine->quick_returns + 1, EAGER_CALLS) : 0;
    *batch = NULL;
    engine->deadline = deadline;
    hr_delivery delivery;
    do {
        hr_status rc = take_delivery(engine, &delivery, err);
        if (rc) return rc;
        engine->counts.samples += delivery.samples;
        engine->counts.bytes += delivery.bytes;
        engine->counts.skipped += delivery.skipped != NULL;
        if (delivery.skipped && options->on_skip)
            options->on_skip(options->on_skip_data, delivery.skipped);
        hr_free(delivery.skipped);
        if (delivery.ends_epoch && !delivery.after.passes &&
            options->batching->epochs != HR_FOREVER)
            return HR_END;
        if (!delivery.tray && is_late(engine)) return HR_PENDING;
    } while (!delivery.tray);
    engine->counts.batches++;
    engine->left_at = hr_now();
    *batch = &delivery.tray->batch;
    return HR_OK;
}

void hr_engine_seek(hr_engine *engine, const hr_position *position)
{
    pthread_mutex_lock(&engine->lock);
    /* A loop that names each epoch as it begins keeps what was made ahead. */
    if (engine->failure.status || memcmp(position, &engine->position, sizeof *position) != 0) {
        stop(engine);
        start_at(engine, position);
    }
    pthread_mutex_unlock(&engine->lock);
}

hr_position hr_engine_position(const hr_engine *engine)
{
    return engine->position;
}

static bool is_cached(const void *cache, int64_t index)
{
    return hr_cache_holds(cache, index);
}

static bool make_parts(hr_engine *engine)
{
    const hr_engine_options *options = &engine->options;
    const hr_chain *chain = options->chain;
    engine->workers = hr_calloc((size_t)engine->seats, sizeof *engine->workers);
    for (int i = 0; engine->workers && i < engine->seats; i++)
        pthread_mutex_init(&engine->workers[i].activity.lock, NULL);
    engine->pumps = hr_calloc((size_t)engine->seats, sizeof *engine->pumps);
    engine->shares = hr_calloc((size_t)chain->binder.step_count + 1, sizeof *engine->shares);
    engine->order = hr_order_create(options->selection, engine->seats, options->memory_limit);
    engine->batcher = hr_batcher_create(options->batching, &chain->layout, options->allocator);
    engine->read_ahead = hr_read_ahead_create(&(hr_read_ahead_options){
        options->selection, options->batching->rank, options->batching->world_size,
        chain->cache ? is_cached : NULL, chain->cache});
    if (!engine->workers || !engine->pumps || !engine->shares || !engine->order ||
        !engine->batcher || !engine->read_ahead)
        return false;
    for (int i = 0; i < engine->seats; i++) {
        engine->pumps[i] = (pump){{.run = run_pump}, engine, engine->idle, false};
        engine->idle = &engine->pumps[i];
    }
    engine->planner = (hr_planner){.batching = options->batching,
                                   .order = engine->order,
                                   .rack = hr_batcher_rack(engine->batcher),
                                   .lends = !chain->emits && hr_batcher_lends(engine->batcher),
                                   .seats = engine->seats,
                                   .prefetch = options->prefetch,
                                   .memory_limit = options->memory_limit};
    start_at(engine, &(hr_position){0});
    return true;
}

hr_status hr_engine_create(const hr_engine_options *options, hr_engine **engine, hr_error *err)
{
    hr_engine *made = *engine = hr_calloc(1, sizeof *made);
    if (!made) return hr_no_memory(err);
    made->options = *options;
    made->workload = (hr_workload){options->selection, options->batching, options->chain,
                                   options->skips,     options->watched,  false};
    made->seats = hr_pool_seats(options->pool);
    made->consumer = (pump){.task.run = run_consumer, .engine = made};
    pthread_mutex_init(&made->lock, NULL);
    hr_cond_init(&made->changed);
    if (make_parts(made)) return HR_OK;
    hr_engine_free(made);
    *engine = NULL;
    return hr_no_memory(err);
}

static void recall_pumps(hr_engine *engine)
{
    for (int i = 0; i < engine->seats && engine->pumping; i++)
        engine->pumping -= hr_pool_cancel(engine->options.pool, &engine->pumps[i].task);
    while (engine->pumping) sleep_until_changed(engine, 0);
}

void hr_engine_free(hr_engine *engine)
{
    if (!engine) return;
    pthread_mutex_lock(&engine->lock);
    stop(engine);
    recall_pumps(engine);
    pthread_mutex_unlock(&engine->lock);
    hr_read_ahead_free(engine->read_ahead);
    while (engine->spare) {
        ticket *unused = engine->spare;
        engine->spare = unused->next;
        free_ticket(unused);
    }
    for (int i = 0; engine->workers && i < engine->seats; i++) hr_worker_free(&engine->workers[i]);
    hr_tray_release(engine->planner.tray);
    hr_batcher_free(engine->batcher);
    hr_order_free(engine->order);
    hr_buf_free(&engine->deliveries);
    hr_buf_free(&engine->committed);
    pthread_cond_destroy(&engine->changed);
    pthread_mutex_destroy(&engine->lock);
    hr_free(engine->workers);
    hr_free(engine->pumps);
    hr_free(engine->shares);
    hr_free(engine);
}

void hr_engine_blame(hr_engine *engine, hr_error *err)
{
    pthread_mutex_lock(&engine->lock);
    hr_worker *oldest = NULL;
    for (hr_worker *each = engine->workers; each < engine->workers + engine->seats; each++)
        if (each->busy_since && (!oldest || each->busy_since < oldest->busy_since)) oldest = each;
    if (oldest)
        hr_worker_describe(oldest, engine->options.selection, err);
    else
        hr_error_prefix(err, "%s", has_answer(engine) ? "upload" : "waiting for a free thread");
    pthread_mutex_unlock(&engine->lock);
}

const hr_layout *hr_engine_layout(const hr_engine *engine)
{
    return hr_rack_layout(hr_batcher_rack(engine->batcher));
}

hr_engine_counts hr_engine_get_counts(const hr_engine *engine)
{
    return engine->counts;
}

hr_engine_times hr_engine_get_times(hr_engine *engine, int64_t *shares)
{
    pthread_mutex_lock(&engine->lock);
    hr_engine_times times = engine->times;
    memcpy(shares, engine->shares,
           ((size_t)engine->options.chain->binder.step_count + 1) * sizeof *shares);
    pthread_mutex_unlock(&engine->lock);
    return times;
}

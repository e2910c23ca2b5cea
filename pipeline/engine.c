#include "pipeline/engine.h"

#include "core/clock.h"
#include "pipeline/batch_steps.h"
#include "pipeline/planner.h"
#include "pipeline/scout.h"
#include "queues/read_ahead.h"

/* So many runs may wait behind a slow one. */
#define RUNS_PER_SEAT 16
#define MOST_DELIVERIES 4096
/* A consumer that comes back this soon, this often in a row, is eager: see hr_pool_run(). */
#define EAGER_NANOSECONDS 20000
#define EAGER_CALLS 4
/* Asking whether a run has slept takes two system calls, too many for a shorter one. */
#define WATCHED_RUN_NANOSECONDS 50e3
/* Scouts work so many records ahead at most. Until sizes are known, each counts as so many bytes.
 */
#define SCOUTED_RECORDS 256
#define FIRST_SCOUTED_BYTES (1 << 20)

typedef struct ticket ticket;
struct ticket {
    hr_run run;
    hr_stretch stretch;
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
    hr_worker *workers; /* by seat */
    hr_scout *scouts;   /* by seat of the lane; NULL where none are needed */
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

static bool can_plan(const hr_engine *engine)
{
    return engine->runs < RUNS_PER_SEAT * engine->seats + engine->planner.scouted_records &&
           waiting_deliveries(engine) < MOST_DELIVERIES &&
           hr_planner_has_run(&engine->planner, engine->queued, engine->position.epoch);
}

static bool has_run(const hr_engine *engine)
{
    return engine->scouts ? engine->unparsed && engine->unparsed->scouted : can_plan(engine);
}

/* What scouts read must stay in the cache until it is parsed. */
static bool can_scout(const hr_engine *engine)
{
    return engine->scouts && can_plan(engine) &&
           engine->scouted_runs * engine->scouted_bytes < engine->options.selection->lane_bytes;
}

static hr_order_need pool_need(hr_engine *engine)
{
    hr_order_need need = hr_order_needs(engine->order);
    return need == HR_NEEDS_LOAD && engine->lane.pool ? HR_NEEDS_NOTHING : need;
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
    return is_working(engine) &&
           (has_run(engine) || pool_need(engine) || (!engine->committing && can_commit(engine)));
}

static bool has_lane_job(hr_engine *engine)
{
    return is_working(engine) &&
           (hr_order_needs(engine->order) == HR_NEEDS_LOAD || can_scout(engine));
}

static void summon_from(hr_engine *engine, crew *from)
{
    pump *next = from->idle;
    from->idle = next->next_idle;
    next->summoned = from->summoned = true;
    engine->pumping++;
    hr_pool_submit(from->pool, &next->task);
}

/* Each pump that finds work summons the next, so they all wake if there is enough. */
static void summon(hr_engine *engine)
{
    crew *pool = &engine->pool, *lane = &engine->lane;
    if (pool->idle && !pool->summoned && has_job(engine)) summon_from(engine, pool);
    if (lane->idle && !lane->summoned && has_lane_job(engine)) summon_from(engine, lane);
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
    hr_order_give_back(engine->order, &done->stretch);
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
    taken->scouted = taken->parsed = false;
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

/* NULL when out of memory, which fails the engine. */
static ticket *plan_run(hr_engine *engine, int seat)
{
    ticket *job = take_ticket(engine, seat);
    if (job)
        hr_planner_plan(&engine->planner, seat, &job->run, &job->stretch);
    else
        (void)hr_no_memory(&engine->failure);
    return job;
}

static void do_run(hr_engine *engine, int seat)
{
    ticket *job = engine->scouts ? engine->unparsed : plan_run(engine, seat);
    if (!job) return;
    if (engine->scouts) {
        engine->unparsed = job->next;
        engine->scouted_runs--;
    }
    hr_stretch *stretch = &job->stretch;
    if (!job->run.status) {
        bool reads = !stretch->records && !engine->scouts &&
                     hr_planner_expects(&engine->planner, &job->run) >= WATCHED_RUN_NANOSECONDS;
        watch(engine, seat, "read", stretch);
        hr_trace_span span = begin_job(engine, "parse");
        long sleeps = reads ? hr_thread_sleeps() : 0;
        hr_worker_parse(&engine->workers[seat], &engine->workload, stretch, &job->run);
        if (reads)
            hr_read_ahead_report(engine->read_ahead, stretch->start.epoch,
                                 stretch->start.records + stretch->count - 1, false,
                                 hr_thread_sleeps() != sleeps);
        int64_t nanoseconds = end_job(engine, span);
        watch(engine, seat, NULL, NULL);
        engine->times.parsing += nanoseconds;
        collect_shares(engine, engine->workers[seat].runner);
        hr_planner_parsed(&engine->planner, &job->run, nanoseconds);
    }
    hr_order_give_back(engine->order, stretch);
    job->parsed = true;
    commit_runs(engine);
}

/* Parsing goes before loading, while the bytes are in cache; but a stream loads on one thread only,
 * so it must never wait. False if there is nothing to do. */
static bool do_job(hr_engine *engine, int seat)
{
    if (!is_working(engine)) return false;
    hr_order_need need = pool_need(engine);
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

/* Of the lane's time, only what it computes counts as reading; but all of a callback's does. */
static void end_lane_job(hr_engine *engine, hr_trace_span span, int64_t cpu_before)
{
    int64_t nanoseconds = hr_thread_cpu_time() - cpu_before;
    int64_t elapsed = end_job(engine, span);
    engine->times.loading += engine->options.selection->source->may_block ? elapsed : nanoseconds;
}

static void scout(hr_engine *engine, int seat)
{
    ticket *job = plan_run(engine, 0);
    if (!job) return;
    if (!engine->unparsed) engine->unparsed = job;
    engine->scouted_runs++;
    if (!job->run.status) {
        hr_trace_span span = begin_job(engine, "fetch");
        int64_t cpu = hr_thread_cpu_time(), bytes = HR_REMOTE_GRAIN;
        job->run.status = hr_scout_read(&engine->scouts[seat], &engine->workload, &job->stretch,
                                        &bytes, &job->run.failure);
        end_lane_job(engine, span, cpu);
        engine->scouted_bytes += (bytes - engine->scouted_bytes) / 8;
    }
    job->scouted = true;
}

static bool do_lane_job(hr_engine *engine, int seat)
{
    if (!has_lane_job(engine)) return false;
    if (hr_order_needs(engine->order) != HR_NEEDS_LOAD) {
        scout(engine, seat);
        return true;
    }
    hr_order_job job = hr_order_claim(engine->order, HR_NEEDS_LOAD);
    hr_trace_span span = begin_job(engine, "fetch");
    int64_t cpu = hr_thread_cpu_time();
    hr_order_work(engine->order, &job);
    end_lane_job(engine, span, cpu);
    hr_order_finish(engine->order, &job);
    return true;
}

static void retire_pump(hr_engine *engine, pump *self)
{
    self->next_idle = self->crew->idle;
    self->crew->idle = self;
    engine->pumping--;
}

static bool run_pump(hr_task *task, int seat)
{
    pump *self = (pump *)task;
    hr_engine *engine = self->engine;
    pthread_mutex_lock(&engine->lock);
    if (self->summoned) self->summoned = self->crew->summoned = false;
    bool again = self->crew == &engine->lane ? do_lane_job(engine, seat) && has_lane_job(engine)
                                             : do_job(engine, seat) && has_job(engine);
    if (!again) retire_pump(engine, self);
    /* Each crew makes work for the other. */
    if (engine->lane.pool) summon(engine);
    if (engine->waiting &&
        (has_answer(engine) || !engine->running || (engine->helps_only && has_job(engine))))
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
    hr_remote_interrupt(engine->options.network.remote, true);
    while (engine->jobs) sleep_until_changed(engine, 0);
    hr_remote_interrupt(engine->options.network.remote, false);
    engine->unparsed = NULL;
    engine->scouted_runs = 0;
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
        engine->helps_only = hr_pool_is_seated(engine->options.pool);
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

static bool make_crew(hr_engine *engine, crew *made, hr_pool *pool)
{
    if (!pool) return true;
    if (!(made->pumps = hr_calloc((size_t)hr_pool_seats(pool), sizeof *made->pumps))) return false;
    for (made->pool = pool; made->size < hr_pool_seats(pool); made->size++) {
        made->pumps[made->size] = (pump){{.run = run_pump}, engine, made, made->idle, false};
        made->idle = &made->pumps[made->size];
    }
    return true;
}

static bool make_parts(hr_engine *engine)
{
    const hr_engine_options *options = &engine->options;
    const hr_chain *chain = options->chain;
    engine->workers = hr_calloc((size_t)engine->seats, sizeof *engine->workers);
    for (int i = 0; engine->workers && i < engine->seats; i++)
        pthread_mutex_init(&engine->workers[i].activity.lock, NULL);
    engine->shares = hr_calloc((size_t)chain->binder.step_count + 1, sizeof *engine->shares);
    int64_t ahead_bytes = options->memory_limit / 8,
            memory_limit = options->memory_limit - ahead_bytes;
    engine->order = hr_order_create(options->selection, engine->seats, memory_limit);
    engine->batcher = hr_batcher_create(options->batching, &chain->layout, options->allocator);
    engine->read_ahead = hr_read_ahead_create(&(hr_read_ahead_options){
        options->selection, options->batching->rank, options->batching->world_size, ahead_bytes,
        chain->cache ? is_cached : NULL, chain->cache});
    if (!engine->workers || !engine->shares || !engine->order || !engine->batcher ||
        !engine->read_ahead || !make_crew(engine, &engine->pool, options->pool) ||
        !make_crew(engine, &engine->lane, options->network.lane))
        return false;
    if (engine->lane.pool && hr_needs_scouts(options->selection) &&
        !(engine->scouts = hr_calloc((size_t)engine->lane.size, sizeof *engine->scouts)))
        return false;
    engine->scouted_bytes = FIRST_SCOUTED_BYTES;
    engine->planner = (hr_planner){.batching = options->batching,
                                   .order = engine->order,
                                   .rack = hr_batcher_rack(engine->batcher),
                                   .lends = !chain->emits && hr_batcher_lends(engine->batcher),
                                   .seats = engine->seats,
                                   .scouted_records = engine->scouts ? SCOUTED_RECORDS : 0,
                                   .prefetch = options->prefetch,
                                   .memory_limit = memory_limit};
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

static void recall_pumps(hr_engine *engine, const crew *from)
{
    for (int i = 0; i < from->size && engine->pumping; i++)
        engine->pumping -= hr_pool_cancel(from->pool, &from->pumps[i].task);
}

void hr_engine_free(hr_engine *engine)
{
    if (!engine) return;
    pthread_mutex_lock(&engine->lock);
    stop(engine);
    recall_pumps(engine, &engine->pool);
    recall_pumps(engine, &engine->lane);
    while (engine->pumping) sleep_until_changed(engine, 0);
    pthread_mutex_unlock(&engine->lock);
    hr_read_ahead_free(engine->read_ahead);
    while (engine->spare) {
        ticket *unused = engine->spare;
        engine->spare = unused->next;
        free_ticket(unused);
    }
    for (int i = 0; engine->workers && i < engine->seats; i++) hr_worker_free(&engine->workers[i]);
    for (int i = 0; engine->scouts && i < engine->lane.size; i++) hr_scout_free(&engine->scouts[i]);
    hr_tray_release(engine->planner.tray);
    hr_batcher_free(engine->batcher);
    hr_order_free(engine->order);
    hr_buf_free(&engine->deliveries);
    hr_buf_free(&engine->committed);
    pthread_cond_destroy(&engine->changed);
    pthread_mutex_destroy(&engine->lock);
    hr_free(engine->workers);
    hr_free(engine->scouts);
    hr_free(engine->pool.pumps);
    hr_free(engine->lane.pumps);
    hr_free(engine->shares);
    hr_free(engine);
}

void hr_engine_blame(hr_engine *engine, hr_error *err)
{
    pthread_mutex_lock(&engine->lock);
    hr_worker *oldest = NULL;
    for (hr_worker *each = engine->workers; each < engine->workers + engine->seats; each++)
        if (each->busy_since && (!oldest || each->busy_since < oldest->busy_since)) oldest = each;
    const char *awaited = hr_remote_awaited(engine->options.network.remote);
    if (oldest)
        hr_worker_describe(oldest, engine->options.selection, err);
    else if (awaited)
        hr_error_prefix(err, "%s: fetch", awaited);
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

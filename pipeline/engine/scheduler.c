#include "pipeline/engine/scheduler.h"

#include "core/base/clock.h"
#include "pipeline/engine/batch_steps.h"

/* So many runs may wait behind a slow one. */
#define RUNS_PER_SEAT 16
#define MOST_DELIVERIES 4096
/* Asking whether a run has slept takes two system calls, too many for a shorter one. */
#define WATCHED_RUN_NANOSECONDS 50e3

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
           engine->scouted_runs * engine->scouted_bytes <
               engine->options.selection->fetch_ahead_bytes;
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

bool hr_jobs_pending(hr_engine *engine)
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
void hr_jobs_summon(hr_engine *engine)
{
    crew *pool = &engine->pool, *lane = &engine->lane;
    if (pool->idle && !pool->summoned && hr_jobs_pending(engine)) summon_from(engine, pool);
    if (lane->idle && !lane->summoned && has_lane_job(engine)) summon_from(engine, lane);
}

static hr_trace_span begin_job(hr_engine *engine, const char *name)
{
    engine->jobs++;
    hr_jobs_summon(engine);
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
static void watch(hr_engine *engine, int seat, const char *stage, const hr_order_slice *slice)
{
    if (!engine->options.watched) return;
    hr_run_parser *worker = &engine->workers[seat];
    worker->busy_since = stage ? hr_now() : 0;
    worker->slice = slice;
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
        hr_disk_prefetch_report(engine->read_ahead, job.load.epoch, job.load.last_turn, true,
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
        const hr_host_batch *host_batch = HR_BUF_ITEMS(*committed, hr_delivery)[i].host_batch;
        engine->queued += host_batch != NULL;
        if (host_batch) bytes = HR_MAX(bytes, hr_host_batch_bytes(host_batch) + 1);
    }
    committed->size = 0;
    return bytes;
}

static void retire_first(hr_engine *engine)
{
    ticket *done = engine->first;
    engine->first = done->next;
    engine->runs--;
    hr_order_give_back(engine->order, &done->slice);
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
    hr_buf_free(&unused->run.irregular_records);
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
        hr_planner_plan(&engine->planner, seat, &job->run, &job->slice);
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
    hr_order_slice *slice = &job->slice;
    if (!job->run.status) {
        bool reads = !slice->records && !engine->scouts &&
                     hr_planner_expects(&engine->planner, &job->run) >= WATCHED_RUN_NANOSECONDS;
        watch(engine, seat, "read", slice);
        hr_trace_span span = begin_job(engine, "parse");
        long sleeps = reads ? hr_thread_sleeps() : 0;
        hr_run_parser_parse(&engine->workers[seat], &engine->workload, slice, &job->run);
        if (reads)
            hr_disk_prefetch_report(engine->read_ahead, slice->start.epoch,
                                    slice->start.records + slice->count - 1, false,
                                    hr_thread_sleeps() != sleeps);
        int64_t nanoseconds = end_job(engine, span);
        watch(engine, seat, NULL, NULL);
        engine->times.parsing += nanoseconds;
        collect_shares(engine, engine->workers[seat].runner);
        hr_planner_parsed(&engine->planner, &job->run, nanoseconds);
    }
    hr_order_give_back(engine->order, slice);
    job->parsed = true;
    commit_runs(engine);
}

/* Parsing goes before loading, while the bytes are in cache; but a stream loads on one thread only,
 * so it must never wait. */
bool hr_jobs_do_one(hr_engine *engine, int seat)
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
        job->run.status = hr_scout_read(&engine->scouts[seat], &engine->workload, &job->slice,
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

bool hr_jobs_pump(hr_task *task, int seat)
{
    pump *self = (pump *)task;
    hr_engine *engine = self->engine;
    pthread_mutex_lock(&engine->lock);
    if (self->summoned) self->summoned = self->crew->summoned = false;
    bool again = self->crew == &engine->lane
                     ? do_lane_job(engine, seat) && has_lane_job(engine)
                     : hr_jobs_do_one(engine, seat) && hr_jobs_pending(engine);
    if (!again) retire_pump(engine, self);
    /* Each crew makes work for the other. */
    if (engine->lane.pool) hr_jobs_summon(engine);
    if (engine->waiting &&
        (has_answer(engine) || !engine->running || (engine->helps_only && hr_jobs_pending(engine))))
        pthread_cond_signal(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
    return again;
}

void hr_jobs_drop(hr_engine *engine)
{
    while (engine->first) retire_first(engine);
    discard(&engine->deliveries, engine->delivered);
    engine->unparsed = NULL;
    engine->delivered = 0;
    engine->queued = engine->scouted_runs = 0;
    engine->failure.status = HR_OK;
    engine->filling_up = engine->cut = false;
}

void hr_jobs_free(hr_engine *engine)
{
    while (engine->spare) {
        ticket *unused = engine->spare;
        engine->spare = unused->next;
        free_ticket(unused);
    }
}

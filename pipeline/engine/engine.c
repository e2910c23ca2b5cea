#include "core/base/clock.h"
#include "pipeline/engine/scheduler.h"

/* A consumer that comes back this soon, this often in a row, is eager: see hr_pool_run(). */
#define EAGER_NANOSECONDS 20000
#define EAGER_CALLS 4
/* Scouts work so many records ahead at most. Until sizes are known, each counts as a MiB. */
#define SCOUTED_RECORDS 256
#define FIRST_SCOUTED_BYTES (1 << 20)

static bool is_late(const hr_engine *engine)
{
    return engine->deadline && hr_now() >= engine->deadline;
}

static bool run_consumer(hr_task *task, int seat)
{
    hr_engine *engine = ((pump *)task)->engine;
    pthread_mutex_lock(&engine->lock);
    while (!has_answer(engine) && hr_jobs_do_one(engine, seat) && !is_late(engine)) {
    }
    hr_jobs_summon(engine);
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
    atomic_store(&engine->workload.cancelled, false);
    hr_jobs_drop(engine);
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
        if (may_help(engine, eager) && hr_jobs_pending(engine)) {
            pthread_mutex_unlock(&engine->lock);
            helped = hr_pool_run(engine->options.pool, &engine->consumer.task, eager);
            pthread_mutex_lock(&engine->lock);
        }
        if (helped || has_answer(engine)) continue;
        hr_jobs_summon(engine);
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
        engine->counts->waited += hr_trace_end(span);
    }
    hr_status rc = HR_OK;
    if (waiting_deliveries(engine)) {
        *delivery = HR_BUF_ITEMS(engine->deliveries, hr_delivery)[engine->delivered++];
        engine->queued -= delivery->host_batch != NULL;
        if (!delivery->skipped) engine->position = delivery->after;
        if (engine->cut && !has_answer(engine)) {
            stop(engine);
            start_at(engine, &delivery->after);
            engine->running = true;
        }
    } else {
        rc = engine->failure.status ? hr_error_copy(err, &engine->failure) : HR_PENDING;
    }
    hr_jobs_summon(engine);
    pthread_mutex_unlock(&engine->lock);
    return rc;
}

hr_status hr_engine_next(hr_engine *engine, int64_t deadline, hr_stage_result *result,
                         hr_error *err)
{
    const hr_engine_options *options = &engine->options;
    bool quick = hr_now() - engine->left_at < EAGER_NANOSECONDS;
    engine->quick_returns = quick ? HR_MIN(engine->quick_returns + 1, EAGER_CALLS) : 0;
    engine->counts = &result->counts;
    engine->deadline = deadline;
    hr_delivery delivery;
    do {
        hr_status rc = take_delivery(engine, &delivery, err);
        if (rc) return rc;
        engine->counts->samples += delivery.samples;
        engine->counts->bytes += delivery.bytes;
        engine->counts->skipped += delivery.skipped != NULL;
        if (delivery.skipped && result->on_skip)
            result->on_skip(result->on_skip_data, delivery.skipped);
        hr_free(delivery.skipped);
        if (delivery.ends_epoch && !delivery.after.passes &&
            options->batching->epochs != HR_FOREVER)
            return HR_END;
        if (!delivery.host_batch && is_late(engine)) return HR_PENDING;
    } while (!delivery.host_batch);
    engine->counts->batches++;
    engine->left_at = hr_now();
    result->batch = &delivery.host_batch->batch;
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
        made->pumps[made->size] = (pump){{.run = hr_jobs_pump}, engine, made, made->idle, false};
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
    engine->read_ahead = hr_disk_prefetch_create(&(hr_disk_prefetch_options){
        options->selection, options->batching->rank, options->batching->world_size, ahead_bytes,
        chain->cache ? is_cached : NULL, chain->cache});
    if (!engine->workers || !engine->shares || !engine->order || !engine->batcher ||
        !engine->read_ahead || !make_crew(engine, &engine->pool, options->pool) ||
        !make_crew(engine, &engine->lane, options->network.io_pool))
        return false;
    if (engine->lane.pool && hr_needs_scouts(options->selection) &&
        !(engine->scouts = hr_calloc((size_t)engine->lane.size, sizeof *engine->scouts)))
        return false;
    engine->scouted_bytes = FIRST_SCOUTED_BYTES;
    engine->planner = (hr_planner){.batching = options->batching,
                                   .order = engine->order,
                                   .batch_pool = hr_batcher_pool(engine->batcher),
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
    hr_disk_prefetch_free(engine->read_ahead);
    hr_jobs_free(engine);
    for (int i = 0; engine->workers && i < engine->seats; i++)
        hr_run_parser_free(&engine->workers[i]);
    for (int i = 0; engine->scouts && i < engine->lane.size; i++) hr_scout_free(&engine->scouts[i]);
    hr_host_batch_release(engine->planner.host_batch);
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
    hr_run_parser *oldest = NULL;
    for (hr_run_parser *each = engine->workers; each < engine->workers + engine->seats; each++)
        if (each->busy_since && (!oldest || each->busy_since < oldest->busy_since)) oldest = each;
    const char *awaited = hr_remote_awaited(engine->options.network.remote);
    if (oldest)
        hr_run_parser_describe(oldest, engine->options.selection, err);
    else if (awaited)
        hr_error_prefix(err, "%s: fetch", awaited);
    else if (engine->jobs && engine->options.selection->source->may_block)
        hr_error_prefix(err, "the source's callback: read");
    else
        hr_error_prefix(err, "%s", has_answer(engine) ? "upload" : "waiting for a free thread");
    pthread_mutex_unlock(&engine->lock);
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

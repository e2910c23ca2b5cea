/* The engine as its consumer sees it. */
#include "core/threads/cores.h"
#include "pipeline/engine/batch_steps.h"
#include "pipeline/engine/feeders.h"
#include "pipeline/engine/jobs.h"

/* The I/O pool works so many records ahead, memory permitting: two for each of its connections. */
#define FETCHED_RECORDS 256
/* A record is huge if it has more than this part of the memory, and more than these bytes. */
#define HUGE_PART 32
#define LEAST_HUGE_BYTES (1 << 20)
/* A consumer that comes back this soon, this often in a row, is eager: see hr_pool_run(). */
#define EAGER_NANOSECONDS 20000
#define EAGER_CALLS 4
/* Where the pool has a seat for each core, a consumer at work displaces one of its threads anyway.
 * Keeping the seat then loses nothing, and spares two switches for each batch. */
#define CROWDED_EAGER_NANOSECONDS 100000

/* ---- The consumer ---- */

static bool is_late(const hr_engine *engine)
{
    return engine->deadline && hr_now() >= engine->deadline;
}

/* The consumer's own task, which does jobs until one gives it an answer. */
static bool run_consumer_task(hr_task *task, int seat)
{
    hr_engine *engine = ((hr_job_task *)task)->owner;
    hr_engine_lock(engine);
    while (!hr_engine_has_answer(engine))
        if (!hr_engine_do_job(engine, seat) || is_late(engine)) break;
    hr_engine_submit_tasks(engine);
    hr_engine_unlock(engine);
    return false;
}

static void interrupt_remotes(hr_engine *engine, bool interrupts)
{
    for (size_t i = 0; i <= engine->feeder_count; i++)
        hr_remote_interrupt(hr_engine_member(engine, i)->options.network.remote, interrupts);
}

static void cancel_runs(hr_engine *engine, bool cancels)
{
    for (size_t i = 0; i <= engine->feeder_count; i++)
        atomic_store(&hr_engine_member(engine, i)->workload.cancelled, cancels);
}

/* Cuts their waits for the network short, unless that would also fail a side read or a sibling. */
static void wait_for_jobs(hr_engine *engine)
{
    bool interrupts = !engine->options.siblings && pthread_mutex_trylock(&engine->side_read) == 0;
    if (interrupts) interrupt_remotes(engine, true);
    while (engine->jobs) hr_engine_sleep(engine, 0);
    if (!interrupts) return;
    interrupt_remotes(engine, false);
    pthread_mutex_unlock(&engine->side_read);
}

/* Drops all that was made ahead. Unlocks while it waits for the jobs under way. */
static void stop(hr_engine *engine)
{
    HR_ASSERT_LOCKED(&engine->lock);
    engine->state = STOPPING;
    cancel_runs(engine, true);
    wait_for_jobs(engine);
    cancel_runs(engine, false);
    for (size_t i = 0; i <= engine->feeder_count; i++) {
        hr_engine *member = hr_engine_member(engine, i);
        while (member->runs.first) hr_engine_remove_first_run(member);
        hr_remote_prefetch_clear(&member->remote_prefetch);
    }
    hr_delivery_queue_clear(&engine->deliveries);
    engine->failure.status = HR_OK;
    engine->state = STOPPED;
}

/* For a mixture, `position` is a full one, unless it is the start of an epoch. */
static void move_to(hr_engine *engine, const hr_position *position)
{
    HR_INVARIANT(engine->state == STOPPED);
    engine->position = *position;
    engine->epoch = position->epoch;
    if (engine->sorter) hr_sorter_seek(engine->sorter, position);
    if (engine->mixer)
        hr_feeders_seek(engine, position);
    else
        hr_order_seek(engine->order, position);
    hr_planner_seek(&engine->planner, position);
    hr_batcher_seek(engine->batcher, position);
}

/* A job may get stuck, so a consumer with a deadline takes one only where that saves much time. */
static bool may_help(const hr_engine *engine, bool eager)
{
    const hr_engine_options *options = &engine->options;
    return !engine->deadline || hr_pool_is_seated(options->pool) ||
           (eager && !options->watched && !engine->may_block);
}

/* Unlocks while it helps or sleeps. */
static void wait_for_answer(hr_engine *engine)
{
    bool eager = engine->quick_returns >= EAGER_CALLS;
    while (!hr_engine_has_answer(engine) && !is_late(engine)) {
        bool helped = false;
        if (may_help(engine, eager) && hr_engine_has_job(engine)) {
            int64_t deadline = engine->deadline;
            hr_engine_unlock(engine);
            helped =
                hr_pool_run(engine->options.pool, &engine->consumer_task.task, eager, deadline);
            hr_engine_lock(engine);
        }
        if (helped || hr_engine_has_answer(engine)) continue;
        hr_engine_submit_tasks(engine);
        hr_engine_sleep(engine, engine->deadline);
    }
}

static void pass_delivery(hr_engine *engine, const hr_delivery *delivery)
{
    if (delivery->skipped) return;
    if (delivery->state == HR_BATCH_READY) {
        hr_host_batch_hand_over(delivery->draft.host_batch);
        engine->batch_number++;
    }
    /* A position within a bucket lies at the bucket's start, which may be in an earlier epoch. */
    engine->epoch = HR_MAX(engine->epoch, delivery->after.epoch);
    /* Rows from before such an end are still to come, so it is no place to resume from. */
    if (delivery->ends_epoch && engine->options.batching->spans_epochs) return;
    engine->position = delivery->after;
    if (!engine->mixer) return;
    if (!delivery->ends_epoch)
        hr_mixer_consume(engine->mixer, delivery->after.records);
    else if (!engine->options.batching->cuts_epochs)
        hr_mixer_consume_epoch(engine->mixer);
}

/* Nothing after a batch that could not be collated may reach the consumer. */
static void fail_at_failed_batch(hr_engine *engine)
{
    const hr_delivery_queue *queue = &engine->deliveries;
    if (!queue->count || hr_delivery_queue_at(queue, 0)->state != HR_BATCH_FAILED) return;
    stop(engine);
    hr_engine_fail_for_memory(engine);
}

/* Called without the lock. Adds to `*waited`. */
static hr_status take_delivery(hr_engine *engine, hr_delivery *delivery, int64_t *waited,
                               hr_error *err)
{
    hr_engine_lock(engine);
    if (engine->state == STOPPED) engine->state = RUNNING;
    if (!hr_engine_has_answer(engine)) {
        hr_trace_span span = hr_engine_begin_span(engine, "wait for batch");
        wait_for_answer(engine);
        *waited += hr_trace_end(span);
    }
    fail_at_failed_batch(engine);
    hr_status rc = HR_OK;
    if (hr_delivery_queue_can_take(&engine->deliveries)) {
        *delivery = hr_delivery_queue_take(&engine->deliveries);
        pass_delivery(engine, delivery);
        if (engine->state == CUT && !engine->deliveries.count) {
            stop(engine);
            move_to(engine, &delivery->after);
            engine->state = RUNNING;
        }
    } else {
        rc = hr_engine_has_answer(engine) ? hr_error_copy(err, &engine->failure) : HR_PENDING;
    }
    hr_engine_submit_tasks(engine);
    hr_engine_unlock(engine);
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
    bool quick = hr_now() - engine->left_at < engine->eager_nanoseconds;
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
        if (delivery.state == HR_NO_BATCH && is_late(engine)) return HR_PENDING;
    } while (delivery.state == HR_NO_BATCH);
    result->counts.batches++;
    result->batch = &delivery.draft.host_batch->batch;
    engine->left_at = hr_now();
    return HR_OK;
}

void hr_engine_follow(hr_engine *engine, const hr_engine *sibling)
{
    engine->left_at = sibling->left_at;
    engine->quick_returns = sibling->quick_returns;
}

void hr_engine_seek(hr_engine *engine, const hr_position *position)
{
    hr_engine_lock(engine);
    /* A loop that names each epoch as it begins keeps what was made ahead. */
    if (engine->state == FAILED || memcmp(position, &engine->position, sizeof *position) != 0) {
        stop(engine);
        move_to(engine, position);
    }
    hr_engine_unlock(engine);
}

void hr_engine_start(hr_engine *engine)
{
    hr_engine_lock(engine);
    if (engine->state == STOPPED) engine->state = RUNNING;
    hr_engine_submit_tasks(engine);
    hr_engine_unlock(engine);
}

const hr_layout *hr_engine_layout(const hr_engine *engine)
{
    return hr_batch_pool_layout(hr_batcher_pool(engine->batcher));
}

void hr_engine_collate_into(hr_engine *engine, hr_joined_batches *joined, int64_t rank,
                            int64_t number)
{
    hr_engine_lock(engine);
    engine->joined = joined;
    engine->joined_rank = rank;
    engine->batch_number = number;
    hr_engine_unlock(engine);
}

void hr_engine_save(hr_engine *engine, hr_position *full)
{
    full[0] = engine->position;
    if (!engine->mixer) return;
    hr_engine_lock(engine);
    memcpy(full + 1, hr_mixer_positions(engine->mixer), engine->feeder_count * sizeof *full);
    hr_engine_unlock(engine);
}

void hr_engine_restore(hr_engine *engine, const hr_position *full)
{
    if (!engine->mixer || !full->records) {
        hr_engine_seek(engine, full);
        return;
    }
    hr_engine_lock(engine);
    stop(engine);
    move_to(engine, full);
    hr_engine_unlock(engine);
}

void hr_engine_halt(hr_engine *engine)
{
    HR_INVARIANT(!engine->mixer);
    hr_engine_lock(engine);
    hr_position position = engine->position;
    stop(engine);
    move_to(engine, &position);
    hr_engine_unlock(engine);
    hr_disk_prefetch_halt(engine->disk_prefetch);
}

void hr_engine_begin_side_read(hr_engine *engine)
{
    if (engine->may_read_urls) pthread_mutex_lock(&engine->side_read);
}

void hr_engine_end_side_read(hr_engine *engine)
{
    if (engine->may_read_urls) pthread_mutex_unlock(&engine->side_read);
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
    if (!hr_job_tasks_init(&engine->io_tasks, io_pool, hr_engine_run_io_task, engine)) return false;
    return !(hr_reads_while_parsing(selection) || engine->options.chain->names_urls) ||
           hr_remote_prefetch_init(&engine->remote_prefetch, hr_pool_seats(io_pool),
                                   selection->fetch_ahead_bytes);
}

static hr_batcher *create_batcher(const hr_engine *engine)
{
    const hr_engine_options *options = &engine->options;
    const hr_allocator *heap = engine->workload.frugal ? &hr_frugal_allocator : NULL;
    if (options->selection->shared_memory) heap = options->selection->shared_memory;
    return hr_batcher_create(
        &(hr_batcher_options){.batching = options->batching,
                              .layout = &options->chain->layout,
                              .allocator = options->allocator ? options->allocator : heap,
                              .run_allocator = heap,
                              /* The runs of a feeder go into no batch, so they borrow no rows. */
                              .emits = options->chain->emits || hr_engine_is_feeder(engine),
                              .has_batch_steps = hr_has_batch_steps(options->chain)});
}

/* Those that it works ahead for. Siblings divide them, but each keeps two busy, since all others
 * may be waiting for it. */
static int own_seats(const hr_engine *engine)
{
    return (int)HR_MIN(engine->seats, 2 * hr_dealt(engine->seats, 0, engine->options.siblings + 1));
}

static void make_planner(hr_engine *engine)
{
    const hr_engine_options *options = &engine->options;
    bool fetches = hr_remote_prefetch_is_used(&engine->remote_prefetch);
    engine->planner = (hr_planner){.batching = options->batching,
                                   .order = engine->order,
                                   .mixer = engine->mixer,
                                   .sorter = engine->sorter,
                                   .lends = hr_batcher_lends(engine->batcher),
                                   .varies = hr_layout_varies(&options->chain->layout),
                                   .seats = own_seats(engine),
                                   .has_siblings = options->siblings > 0,
                                   .fetched_records = fetches ? FETCHED_RECORDS : 0,
                                   .prefetch = options->prefetch};
    hr_look_ahead_init(&engine->planner.ahead, engine->order, engine->batcher, own_seats(engine),
                       options->memory.stream, options->allocator != NULL);
    hr_look_ahead_divide(&engine->planner.ahead, options->siblings + 1);
}

static bool make_sorter(hr_engine *engine)
{
    const hr_engine_options *options = &engine->options;
    engine->sorter =
        hr_sorter_create(engine->order, options->selection, options->batching,
                         options->memory.stream, options->chain->request.settings->notes);
    if (!engine->sorter) return false;
    if (!hr_remote_prefetch_is_used(&engine->remote_prefetch)) return true;
    engine->io_parsers = hr_run_parsers_create(engine->remote_prefetch.seats);
    return engine->io_parsers != NULL;
}

static bool make_parts(hr_engine *engine)
{
    const hr_engine_options *options = &engine->options;
    engine->parsers = hr_run_parsers_create(engine->seats);
    engine->step_times = hr_calloc(timed_stages(engine), sizeof *engine->step_times);
    if (options->mixing)
        engine->mixer = hr_mixer_create(options->mixing, options->source_names);
    else
        engine->order = hr_order_create(options->selection, own_seats(engine), options->memory);
    engine->batcher = create_batcher(engine);
    engine->disk_prefetch =
        hr_disk_prefetch_create(&engine->workload, options->memory.disk_prefetch);
    if (!engine->parsers || !engine->step_times || (!engine->order && !engine->mixer) ||
        !engine->batcher || !engine->disk_prefetch)
        return false;
    if (options->chain->names_files) {
        engine->file_prefetch =
            hr_disk_prefetch_create(&engine->workload, options->memory.disk_prefetch);
        if (!engine->file_prefetch) return false;
    }
    if (!hr_job_tasks_init(&engine->tasks, options->pool, hr_engine_run_task, engine)) return false;
    if (options->network.io_pool && !use_io_pool(engine, options->network.io_pool)) return false;
    if (options->batching->sorting.name && !make_sorter(engine)) return false;
    engine->runs = (hr_planned_runs){.run_pool = hr_batcher_run_pool(engine->batcher)};
    make_planner(engine);
    return true;
}

/* With a NULL `root`, it is its own. NULL when out of memory. */
static hr_engine *create_bare(const hr_engine_options *options, hr_engine *root)
{
    hr_engine *made = hr_calloc(1, sizeof *made);
    if (!made) return NULL;
    made->options = *options;
    made->root = root ? root : made;
    made->workload = (hr_workload){.selection = options->selection,
                                   .batching = options->batching,
                                   .chain = options->chain,
                                   .skips = options->skips,
                                   .watched = options->watched,
                                   .frugal = options->memory.stream != HR_UNLIMITED};
    made->workload.huge_bytes = HR_MAX(options->memory.stream / HUGE_PART, LEAST_HUGE_BYTES);
    made->seats = hr_pool_seats(options->pool);
    made->consumer_task = (hr_job_task){.task.run = run_consumer_task, .owner = made};
    made->root->has_io_pools |= options->network.io_pool != NULL;
    made->root->may_block |= options->selection->source->may_block;
    made->root->may_read_urls |=
        hr_remote_is_used(options->network.remote) || options->chain->binder.file_fields;
    pthread_mutex_init(&made->side_read, NULL);
    hr_lock_init(&made->lock);
    hr_cond_init(&made->changed);
    return made;
}

static bool make_feeders(hr_engine *engine)
{
    const hr_mixing *mixing = engine->options.mixing;
    engine->feeders = hr_calloc(mixing->count, sizeof(hr_engine *));
    if (!engine->feeders) return false;
    for (size_t i = 0; i < mixing->count; i++) {
        hr_engine_options options = engine->options.feeders[i];
        /* A source without a weight is never read. */
        if (!(mixing->terms[i].weight > 0)) options.network.io_pool = NULL;
        hr_engine *feeder = create_bare(&options, engine);
        if (!feeder) return false;
        engine->feeders[engine->feeder_count++] = feeder;
        if (!make_parts(feeder)) return false;
        hr_feeder_take_share(feeder, mixing, i);
    }
    return true;
}

hr_status hr_engine_create(const hr_engine_options *options, hr_engine **engine, hr_error *err)
{
    *engine = NULL;
    hr_engine *made = create_bare(options, NULL);
    if (!made || !make_parts(made) || (options->mixing && !make_feeders(made))) {
        hr_engine_free(made);
        return hr_no_memory(err);
    }
    bool is_crowded = hr_pool_seats(options->pool) >= hr_cpu_cores();
    made->eager_nanoseconds = is_crowded ? CROWDED_EAGER_NANOSECONDS : EAGER_NANOSECONDS;
    move_to(made, &(hr_position){0});
    *engine = made;
    return HR_OK;
}

static void end_tasks(hr_engine *engine)
{
    hr_engine_lock(engine);
    stop(engine);
    hr_job_tasks_cancel(&engine->tasks);
    for (size_t i = 0; i <= engine->feeder_count; i++) {
        hr_job_tasks *io_tasks = &hr_engine_member(engine, i)->io_tasks;
        hr_job_tasks_cancel(io_tasks);
        while (io_tasks->active) hr_engine_sleep(engine, 0);
    }
    while (engine->tasks.active) hr_engine_sleep(engine, 0);
    hr_engine_unlock(engine);
}

void hr_engine_free(hr_engine *engine)
{
    if (!engine) return;
    if (!hr_engine_is_feeder(engine)) end_tasks(engine);
    hr_mixer_free(engine->mixer);
    for (size_t i = 0; i < engine->feeder_count; i++) hr_engine_free(engine->feeders[i]);
    hr_free(engine->feeders);
    hr_disk_prefetch_free(engine->disk_prefetch);
    hr_disk_prefetch_free(engine->file_prefetch);
    hr_run_parsers_free(engine->io_parsers, engine->remote_prefetch.seats);
    hr_remote_prefetch_free(&engine->remote_prefetch);
    hr_job_tasks_free(&engine->tasks);
    hr_job_tasks_free(&engine->io_tasks);
    hr_planned_runs_free(&engine->runs);
    hr_run_parsers_free(engine->parsers, engine->seats);
    hr_planner_free(&engine->planner);
    hr_batcher_free(engine->batcher);
    hr_sorter_free(engine->sorter);
    hr_order_free(engine->order);
    hr_delivery_queue_free(&engine->deliveries);
    hr_buf_free(&engine->committed);
    pthread_cond_destroy(&engine->changed);
    hr_lock_destroy(&engine->lock);
    pthread_mutex_destroy(&engine->side_read);
    hr_free(engine->step_times);
    hr_free(engine);
}

/* ---- Reports ---- */

void hr_engine_blame(hr_engine *engine, hr_error *err)
{
    hr_engine_lock(engine);
    hr_run_parser *oldest = NULL;
    const hr_selection *selection = NULL;
    const char *awaited = NULL;
    for (size_t i = 0; i <= engine->feeder_count; i++) {
        const hr_engine *member = hr_engine_member(engine, i);
        hr_run_parser *busy = hr_run_parsers_longest_busy(member->parsers, member->seats);
        if (busy && (!oldest || busy->busy_since < oldest->busy_since)) {
            oldest = busy;
            selection = member->options.selection;
        }
        if (!awaited) awaited = hr_remote_awaited(member->options.network.remote);
    }
    if (oldest)
        hr_run_parser_describe(oldest, selection, err);
    else if (awaited)
        hr_error_prefix(err, "%s: fetch", awaited);
    else if (engine->jobs && engine->may_block)
        hr_error_prefix(err, "the source's callback: read");
    else
        hr_error_prefix(err, "%s",
                        hr_engine_has_answer(engine) ? "upload" : "waiting for a free thread");
    hr_engine_unlock(engine);
}

hr_engine_times hr_engine_get_times(hr_engine *engine, int64_t *step_times)
{
    hr_engine_lock(engine);
    hr_engine_times times = engine->times;
    memcpy(step_times, engine->step_times, timed_stages(engine) * sizeof *step_times);
    hr_engine_unlock(engine);
    /* Each of the three takes one thread at a time, but they go on beside each other. */
    int streams = engine->order ? hr_order_streams(engine->order) : 0;
    int64_t streaming = streams ? times.loading / streams : 0;
    times.serial = HR_MAX(times.committing + times.locked, HR_MAX(times.permuting, streaming));
    times.serial = HR_MAX(times.serial, times.mixing);
    return times;
}

hr_engine *hr_engine_feeder(const hr_engine *engine, size_t source)
{
    return engine->feeders[source];
}

hr_source_totals hr_engine_source_totals(hr_engine *engine, size_t source)
{
    hr_engine_lock(engine);
    hr_source_totals totals = hr_mixer_totals(engine->mixer)[source];
    hr_engine_unlock(engine);
    return totals;
}

#include "pipeline/engine/jobs.h"

#include "pipeline/engine/batch_steps.h"
#include "pipeline/engine/feeders.h"
#include "pipeline/slices/run_measurer.h"

/* Skipped records fill no batch, so they need a bound of their own. */
#define MOST_DELIVERIES 4096
/* Parsing a record may take ten times its bytes, which no budget sees. So under a limit no run
 * begins while the huge records that are being parsed weigh as much as so many of the smallest. */
#define MOST_HUGE_RECORDS 2
/* Asking whether a run has slept takes two system calls, too many for a shorter one. */
#define LONG_RUN_NANOSECONDS 50e3
/* A virtual rank does so many jobs in a row, or its rows would leave the cache while all the other
 * ranks had their turns. */
#define SIBLING_JOBS 8

/* ---- What there is to do. All of these need the lock. ---- */

static bool fetches_runs(const hr_engine *engine)
{
    return hr_remote_prefetch_is_used(&engine->remote_prefetch);
}

static bool is_starved(const hr_engine *engine)
{
    if (hr_engine_has_answer(engine->root)) return false;
    return !hr_engine_is_feeder(engine) || engine == hr_awaited_feeder(engine->root);
}

/* Whether the next run lies after the consumer's next HR_END, and so may never be asked for. */
static bool is_past_last_pass(const hr_engine *engine)
{
    int64_t epochs = engine->options.batching->epochs;
    const hr_position *taken = &engine->position;
    return epochs != HR_FOREVER && engine->planner.epoch - taken->epoch >= epochs - taken->passes;
}

static bool can_plan(const hr_engine *engine, bool may_overtake)
{
    const hr_workload *workload = &engine->workload;
    if (atomic_load(&workload->huge_bytes_in_hand) >= MOST_HUGE_RECORDS * workload->huge_bytes)
        return false;
    bool overtakes = may_overtake && is_starved(engine) && !is_past_last_pass(engine);
    if (hr_engine_is_feeder(engine)) return hr_feeder_has_run(engine, overtakes);
    return engine->deliveries.count < MOST_DELIVERIES &&
           hr_planner_has_run(&engine->planner, engine->deliveries.batches, engine->epoch,
                              overtakes);
}

/* Some request is always the slowest, so overtaking would never end. */
static bool can_fetch(const hr_engine *engine)
{
    return fetches_runs(engine) && can_plan(engine, false) &&
           hr_remote_prefetch_has_room(&engine->remote_prefetch);
}

static bool can_parse(const hr_engine *engine)
{
    return fetches_runs(engine) ? hr_remote_prefetch_has_run(&engine->remote_prefetch)
                                : can_plan(engine, true);
}

static bool can_commit(const hr_engine *engine)
{
    const hr_planned_run *first = engine->runs.first;
    if (!first) return false;
    if (first->state == HR_RUN_FILLING_UP)
        return engine->deliveries.batches < engine->planner.ahead.depth;
    return first->state == HR_RUN_PARSED;
}

/* What the order needs of the pool, which leaves loads to an I/O pool. */
static hr_order_need order_need(hr_engine *engine)
{
    if (engine->mixer) return HR_NEEDS_NOTHING;
    hr_order_need need = hr_order_needs(engine->order);
    return need == HR_NEEDS_LOAD && engine->io_tasks.pool ? HR_NEEDS_NOTHING : need;
}

/* A bucket gives many drafts at once, which become batches only as the consumer gets near them. */
static bool can_collate(const hr_engine *engine)
{
    const hr_planner *planner = &engine->planner;
    if (engine->state == STOPPING || !hr_delivery_queue_has_draft(&engine->deliveries))
        return false;
    if (engine->joined && engine->deliveries.batches_before_draft >= engine->options.prefetch)
        return false;
    return engine->deliveries.batches_before_draft < planner->ahead.depth ||
           (is_starved(engine) && hr_look_ahead_can_overtake(&planner->ahead, planner->unparsed));
}

static bool can_overtake_order(hr_engine *engine)
{
    return !engine->mixer && is_starved(engine) && !engine->io_tasks.pool &&
           hr_order_can_overtake(engine->order, engine->planner.ahead.overtaking);
}

/* Measuring reads records, so where that may block, the sorter's jobs are the I/O pool's. */
static bool can_sort(const hr_engine *engine, bool on_io_pool)
{
    return engine->sorter && on_io_pool == fetches_runs(engine) &&
           hr_sorter_has_job(engine->sorter);
}

static bool can_parse_or_load(hr_engine *engine)
{
    return can_parse(engine) || can_sort(engine, false) || order_need(engine) ||
           can_overtake_order(engine);
}

/* The one that the mixer waits for goes first, and the others take turns. NULL if none has a job.
 */
static hr_engine *feeder_with_job(hr_engine *engine, size_t *turn)
{
    hr_engine *awaited = hr_awaited_feeder(engine);
    if (awaited && can_parse_or_load(awaited)) return awaited;
    for (size_t i = 0; i < engine->feeder_count; i++) {
        *turn = (*turn + 1) % engine->feeder_count;
        hr_engine *feeder = engine->feeders[*turn];
        if (feeder->most_runs && can_parse_or_load(feeder)) return feeder;
    }
    return NULL;
}

bool hr_engine_has_job(hr_engine *engine)
{
    if (can_collate(engine)) return true;
    if (engine->state != RUNNING) return false;
    if (can_commit(engine) || can_parse_or_load(engine)) return true;
    size_t turn = engine->last_feeder;
    return engine->mixer && (hr_feeders_can_mix(engine) || feeder_with_job(engine, &turn));
}

static bool has_io_job(hr_engine *engine)
{
    return engine->root->state == RUNNING && (hr_order_needs(engine->order) == HR_NEEDS_LOAD ||
                                              can_fetch(engine) || can_sort(engine, true));
}

void hr_engine_submit_tasks(hr_engine *engine)
{
    hr_engine *root = engine->root;
    HR_ASSERT_LOCKED(&root->lock);
    if (hr_job_tasks_can_submit(&root->tasks) && hr_engine_has_job(root))
        hr_job_tasks_submit(&root->tasks);
    for (size_t i = 0; root->has_io_pools && i <= root->feeder_count; i++) {
        hr_engine *member = hr_engine_member(root, i);
        if (hr_job_tasks_can_submit(&member->io_tasks) && has_io_job(member))
            hr_job_tasks_submit(&member->io_tasks);
    }
}

/* ---- Jobs. Each is called and returns with the lock held, and unlocks while it works. ---- */

static hr_trace_span begin_job_and_unlock(hr_engine *engine, const char *name)
{
    HR_INVARIANT(engine->root->state != STOPPING && engine->root->state != STOPPED);
    engine->root->jobs++;
    hr_engine_submit_tasks(engine);
    hr_engine_unlock(engine);
    return hr_engine_begin_span(engine, name);
}

/* Returns the job's nanoseconds. The engine may have left RUNNING since the job began. */
static int64_t lock_and_end_job(hr_engine *engine, hr_trace_span span)
{
    int64_t nanoseconds = hr_trace_end(span);
    hr_engine_lock(engine);
    engine->root->jobs--;
    return nanoseconds;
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
    /* Clusters are loaded far ahead anyway, and a block of theirs is too dear to load twice. */
    const hr_source *source = selection->source;
    bool loads_blocks = need == HR_NEEDS_LOAD && source->access == HR_BLOCKS && !source->clusters;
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

static void wake_consumer_for_answer(hr_engine *engine)
{
    if (engine->consumer != AWAKE && hr_engine_has_answer(engine))
        pthread_cond_signal(&engine->changed);
}

static void learn_from(hr_engine *engine, const hr_delivery *delivery)
{
    if (delivery->state == HR_BATCH_READY)
        hr_planner_made(&engine->planner, delivery->draft.host_batch);
}

static void collate_next_draft(hr_engine *engine, int seat)
{
    hr_joined_batches *joined = engine->joined;
    int64_t rank = engine->joined_rank;
    int64_t batch_number = engine->batch_number + engine->deliveries.batches_before_draft;
    hr_delivery delivery;
    uint64_t number = hr_delivery_queue_claim(&engine->deliveries, &delivery);
    engine->planner.ahead.collating++;
    watch(engine, seat, "collate", NULL);

    hr_trace_span span = begin_job_and_unlock(engine, "collate");
    bool made = true;
    if (joined) {
        hr_host_batch *own = hr_batch_pool_take(hr_batcher_pool(engine->batcher), seat);
        delivery.draft.host_batch = own;
        made = own && hr_joined_batches_lend(joined, batch_number, rank, own);
    }
    made = made && hr_batcher_collate(engine->batcher, &delivery.draft, seat);
    if (made) hr_batch_steps_run(&engine->options, &delivery);
    delivery.state = made ? HR_BATCH_READY : HR_BATCH_FAILED;
    int64_t nanoseconds = lock_and_end_job(engine, span);

    watch(engine, seat, NULL, NULL);
    engine->planner.ahead.collating--;
    engine->times.collating += nanoseconds;
    learn_from(engine, &delivery);
    hr_delivery_queue_return(&engine->deliveries, number, &delivery);
    wake_consumer_for_answer(engine);
}

static void commit_first_run(hr_engine *engine)
{
    hr_planned_run *planned = engine->runs.first;
    hr_buf *committed = &engine->committed;
    planned->state = HR_RUN_COMMITTING;

    hr_trace_span span = begin_job_and_unlock(engine, "batch");
    hr_error why;
    hr_commit_result result = hr_batcher_commit(engine->batcher, &planned->run, committed, &why);
    int64_t nanoseconds = lock_and_end_job(engine, span);

    engine->times.committing += nanoseconds;
    if (result == HR_COMMIT_FAILED) hr_engine_fail(engine, &why);
    /* A mixture's next epoch begins only once the consumer has moved its feeders there. */
    bool ends_mixture = engine->mixer && result == HR_COMMIT_DONE && planned->run.status == HR_END;
    if ((result == HR_COMMIT_CUT || ends_mixture) && engine->state == RUNNING) engine->state = CUT;
    for (size_t i = 0; i < HR_BUF_COUNT(*committed, hr_delivery); i++)
        learn_from(engine, &HR_BUF_ITEMS(*committed, hr_delivery)[i]);
    if (committed->size && !hr_delivery_queue_add(&engine->deliveries, committed))
        hr_engine_fail_for_memory(engine);
    hr_planner_committed(&engine->planner, &planned->run);
    if (result == HR_COMMIT_FILLING_UP)
        planned->state = HR_RUN_FILLING_UP;
    else
        hr_engine_remove_first_run(engine);
    /* A long replay delivers nothing, and must not keep all of its draws. */
    if (engine->mixer) hr_mixer_consume(engine->mixer, hr_batcher_passed_over(engine->batcher));
    wake_consumer_for_answer(engine);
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
        hr_engine_fail_for_memory(engine);
    return planned;
}

/* Whether the records of a slice of the order are read from a local disk as they are needed. */
static bool follows_disk(const hr_engine *engine, const hr_order_slice *slice)
{
    return (!slice->records || engine->file_prefetch) && !fetches_runs(engine);
}

static void report_reads(hr_engine *engine, const hr_order_slice *slice, bool slept)
{
    if (slice->records)
        hr_disk_prefetch_report_slice(engine->file_prefetch, slice, slept);
    else
        hr_disk_prefetch_report(engine->disk_prefetch, HR_PREFETCH_RECORDS, slice->start.epoch,
                                slice->start.records + slice->count - 1, slept);
}

/* `seat` is of the pool that the sorter's jobs are for. */
static void measure_or_sort(hr_engine *engine, int seat)
{
    hr_sorter_job job;
    hr_sorter_claim(engine->sorter, &job);
    if (!job.bucket) return;
    bool on_io_pool = fetches_runs(engine);
    bool reads_disk = !job.sorts && follows_disk(engine, &job.slice);
    hr_run_parser *parser = on_io_pool ? &engine->io_parsers[seat] : &engine->parsers[seat];
    if (!on_io_pool && !job.sorts) watch(engine, seat, "read", &job.slice);

    hr_trace_span span = begin_job_and_unlock(engine, job.sorts ? "sort" : "measure");
    long sleeps = reads_disk ? hr_thread_sleeps() : 0;
    int64_t cpu = hr_thread_cpu_time();
    if (job.sorts)
        hr_sorter_sort(engine->sorter, &job);
    else
        hr_run_parser_measure(parser, &engine->workload, &job);
    if (reads_disk) report_reads(engine, &job.slice, hr_thread_sleeps() != sleeps);
    /* The I/O pool has too many seats for each to keep room for the largest record. */
    if (on_io_pool) hr_run_parser_trim(parser);
    cpu = hr_thread_cpu_time() - cpu;
    int64_t nanoseconds = lock_and_end_job(engine, span);

    if (!on_io_pool) watch(engine, seat, NULL, NULL);
    if (job.sorts)
        engine->times.permuting += nanoseconds;
    else
        engine->times.loading += on_io_pool ? cpu : nanoseconds;
    hr_sorter_finish(engine->sorter, &job);
}

/* Returns its nanoseconds. */
static int64_t parse_run(hr_engine *engine, int seat, hr_planned_run *planned)
{
    hr_run_parser *parser = &engine->parsers[seat];
    const hr_order_slice *slice = &planned->slice;
    bool reads_disk = follows_disk(engine, slice) && !engine->sorter &&
                      hr_planner_expects(&engine->planner, &planned->run) >= LONG_RUN_NANOSECONDS;
    planned->state = HR_RUN_PARSING;
    watch(engine, seat, "read", slice);

    hr_trace_span span = begin_job_and_unlock(engine, "parse");
    long sleeps = reads_disk ? hr_thread_sleeps() : 0;
    hr_run_parser_parse(parser, &engine->workload, slice, &planned->run);
    if (reads_disk) report_reads(engine, slice, hr_thread_sleeps() != sleeps);
    int64_t nanoseconds = lock_and_end_job(engine, span);

    watch(engine, seat, NULL, NULL);
    engine->times.parsing += nanoseconds;
    hr_run_parser_move_times(parser, engine->step_times);
    return nanoseconds;
}

static void parse_next_run(hr_engine *engine, int seat)
{
    hr_planned_run *planned = fetches_runs(engine)
                                  ? hr_remote_prefetch_take(&engine->remote_prefetch)
                                  : plan_run(engine, seat);
    if (!planned) return;
    /* An epoch's end, a failure or a rank's empty part of a batch only keeps its turn. */
    bool is_empty = planned->run.status || !planned->slice.count;
    int64_t nanoseconds = is_empty ? 0 : parse_run(engine, seat, planned);
    hr_planner_parsed(&engine->planner, &planned->run, nanoseconds);
    hr_engine_give_back(engine, &planned->slice);
    planned->state = HR_RUN_PARSED;
    if (hr_engine_is_feeder(engine))
        hr_feeder_shorten_runs(engine, &planned->run);
    else
        commit_runs(engine);
}

/* Parsing goes before loading, while the bytes are in cache; but a stream loads on one thread only,
 * so it must never wait. */
static bool parse_or_load(hr_engine *engine, int seat)
{
    hr_order_need need = order_need(engine);
    bool urgent =
        need == HR_NEEDS_PERMUTING ||
        (need && engine->seats > 1 && engine->options.selection->source->access == HR_STREAMS);
    if (!urgent && can_parse(engine))
        parse_next_run(engine, seat);
    else if (!urgent && can_sort(engine, false))
        measure_or_sort(engine, seat);
    else if (need)
        load_or_permute(engine, seat, need);
    else if (can_overtake_order(engine))
        load_or_permute(engine, seat, HR_NEEDS_LOAD);
    else
        return false;
    return true;
}

static void mix(hr_engine *engine)
{
    hr_feeders_offer_runs(engine);
    hr_trace_span span = begin_job_and_unlock(engine, "mix");
    hr_mixer_work(engine->mixer);
    int64_t nanoseconds = lock_and_end_job(engine, span);
    engine->times.mixing += nanoseconds;
    hr_feeders_take_runs_back(engine);
}

static bool mix_or_feed(hr_engine *engine, int seat)
{
    if (hr_feeders_can_mix(engine)) {
        mix(engine);
        return true;
    }
    hr_engine *feeder = feeder_with_job(engine, &engine->last_feeder);
    return feeder && parse_or_load(feeder, seat);
}

/* Whatever is nearest to the consumer goes first, but for commits, on which all else waits. */
bool hr_engine_do_job(hr_engine *engine, int seat)
{
    HR_ASSERT_LOCKED(&engine->lock);
    if (engine->state == RUNNING && can_commit(engine))
        commit_runs(engine);
    else if (can_collate(engine))
        collate_next_draft(engine, seat);
    else
        return engine->state == RUNNING &&
               (parse_or_load(engine, seat) || (engine->mixer && mix_or_feed(engine, seat)));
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
    HR_ASSERT_LOCKED(&engine->root->lock);
    if (!has_io_job(engine)) return false;
    if (hr_order_needs(engine->order) == HR_NEEDS_LOAD)
        fetch_blocks(engine);
    else if (can_fetch(engine))
        fetch_next_run(engine, io_seat);
    else
        measure_or_sort(engine, io_seat);
    return true;
}

/* ---- Tasks ---- */

static bool should_wake_consumer(hr_engine *engine)
{
    if (engine->consumer == AWAKE) return false;
    if (hr_engine_has_answer(engine) || engine->state == STOPPING || engine->state == STOPPED)
        return true;
    return engine->consumer == ASLEEP_ON_SEAT && hr_engine_has_job(engine);
}

/* Unless `again`, the engine may be freed as soon as this has unlocked. */
static void end_task_and_unlock(hr_engine *engine, hr_job_tasks *tasks, hr_task *task, bool again)
{
    if (!again) hr_job_tasks_retire(tasks, (hr_job_task *)task);
    /* Each pool makes work for the other. */
    if (engine->has_io_pools) hr_engine_submit_tasks(engine);
    if (should_wake_consumer(engine)) pthread_cond_signal(&engine->changed);
    hr_engine_unlock(engine);
}

bool hr_engine_run_task(hr_task *task, int seat)
{
    hr_engine *engine = ((hr_job_task *)task)->owner;
    hr_engine_lock(engine);
    hr_job_tasks_begin(&engine->tasks, (hr_job_task *)task);
    bool again = true;
    for (int left = engine->options.siblings ? SIBLING_JOBS : 1; again && left; left--)
        again = hr_engine_do_job(engine, seat) && hr_engine_has_job(engine);
    end_task_and_unlock(engine, &engine->tasks, task, again);
    return again;
}

bool hr_engine_run_io_task(hr_task *task, int seat)
{
    hr_engine *engine = ((hr_job_task *)task)->owner;
    hr_engine_lock(engine);
    hr_job_tasks_begin(&engine->io_tasks, (hr_job_task *)task);
    bool again = do_io_job(engine, seat) && has_io_job(engine);
    end_task_and_unlock(engine->root, &engine->io_tasks, task, again);
    return again;
}

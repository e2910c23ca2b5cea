#include "pipeline/engine/engine_state.h"

/* Reading the clock costs as much as a short hold of the lock, so one in so many is timed. A prime,
 * lest it always be the same one of a job's. */
#define HOLDS_PER_TIMED 31

static int count_runs_with_jobs(const hr_engine *engine)
{
    int count = 0, with_jobs = 0;
    for (const hr_planned_run *planned = engine->runs.first; planned; planned = planned->next) {
        hr_run_state state = planned->state;
        HR_INVARIANT(count == 0 || (state != HR_RUN_COMMITTING && state != HR_RUN_FILLING_UP));
        if (state == HR_RUN_FETCHING || state == HR_RUN_PARSING || state == HR_RUN_COMMITTING)
            with_jobs++;
        count++;
    }
    HR_INVARIANT(count == engine->runs.count);
    return with_jobs;
}

static int count_batches_with_jobs(const hr_delivery_queue *queue)
{
    int batches = 0, with_jobs = 0;
    for (size_t i = 0; i < queue->count; i++) {
        hr_batch_state state = hr_delivery_queue_at(queue, i)->state;
        HR_INVARIANT(i < queue->before_draft ? state != HR_BATCH_DRAFTED
                                             : state != HR_BATCH_COLLATING);
        if (state != HR_NO_BATCH) batches++;
        if (state == HR_BATCH_COLLATING) with_jobs++;
    }
    HR_INVARIANT(batches == queue->batches);
    return with_jobs;
}

static void check_invariants(const hr_engine *engine)
{
    const hr_delivery_queue *queue = &engine->deliveries;
    const hr_delivery *last = queue->count ? hr_delivery_queue_at(queue, queue->count - 1) : NULL;
    bool failed = engine->failure.status != HR_OK;
    int with_jobs = count_runs_with_jobs(engine) + count_batches_with_jobs(queue);
    int tasks = engine->tasks.active + engine->io_tasks.active;
    for (size_t i = 0; i < engine->feeder_count; i++) {
        with_jobs += count_runs_with_jobs(engine->feeders[i]);
        tasks += engine->feeders[i]->io_tasks.active;
    }
    HR_INVARIANT(with_jobs <= engine->jobs);
    HR_INVARIANT(engine->jobs <= tasks + 1);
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

static void begin_hold(hr_engine *engine)
{
    engine->holds++;
    if (engine->holds % HOLDS_PER_TIMED == 0) engine->held_since = hr_now();
}

static void end_hold(hr_engine *engine)
{
    if (engine->held_since)
        engine->times.locked += HOLDS_PER_TIMED * (hr_now() - engine->held_since);
    engine->held_since = 0;
    if (HR_CHECKING) check_invariants(engine);
}

void hr_engine_lock(hr_engine *engine)
{
    hr_lock_acquire(&engine->root->lock);
    begin_hold(engine->root);
}

void hr_engine_unlock(hr_engine *engine)
{
    hr_engine *root = engine->root;
    end_hold(root);
    hr_lock_release(&root->lock);
}

void hr_engine_sleep(hr_engine *engine, int64_t deadline)
{
    end_hold(engine);
    engine->consumer = hr_pool_is_seated(engine->options.pool) ? ASLEEP_ON_SEAT : ASLEEP;
    hr_lock_wait(&engine->lock, &engine->changed, deadline);
    engine->consumer = AWAKE;
    begin_hold(engine);
}

void hr_engine_fail(hr_engine *engine, const hr_error *why)
{
    hr_engine *root = engine->root;
    root->failure = *why;
    if (root->state != STOPPING) root->state = FAILED;
}

void hr_engine_fail_for_memory(hr_engine *engine)
{
    hr_error why;
    (void)hr_no_memory(&why);
    hr_engine_fail(engine, &why);
}

void hr_engine_give_back(hr_engine *engine, hr_order_slice *slice)
{
    if (engine->mixer)
        hr_mixer_give_back(engine->mixer, slice);
    else if (engine->sorter)
        hr_sorter_give_back(engine->sorter, slice);
    else
        hr_order_give_back(engine->order, slice);
}

void hr_engine_remove_first_run(hr_engine *engine)
{
    hr_engine_give_back(engine, &engine->runs.first->slice);
    hr_planned_runs_remove_first(&engine->runs);
}

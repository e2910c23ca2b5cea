#include "pipeline/engine/batch_steps.h"

/* Frozen: the draws of batch steps depend on these parts and their order. A position names a batch
 * whatever the threads, and a restored reader comes to the same ones. */
static uint64_t batch_key(const hr_engine_options *options, const hr_position *after)
{
    const int64_t parts[] = {after->epoch, after->records,          after->emitted,
                             after->used,  options->batching->rank, options->selection->shard.rank};
    uint64_t key = options->batching->seed;
    for (size_t i = 0; i < HR_COUNT(parts); i++) key = hr_key(key, (uint64_t)parts[i]);
    return key;
}

static int first_batch_step(const hr_binder *binder)
{
    int first = binder->step_count;
    while (first && binder->steps[first - 1].parser->finish) first--;
    return first;
}

bool hr_has_batch_steps(const hr_chain *chain)
{
    return first_batch_step(&chain->binder) < chain->binder.step_count;
}

void hr_batch_steps_run(const hr_engine_options *options, const hr_delivery *delivery)
{
    const hr_binder *binder = &options->chain->binder;
    for (int i = first_batch_step(binder); i < binder->step_count; i++) {
        const hr_step *step = &binder->steps[i];
        hr_rng rng = {hr_key(batch_key(options, &delivery->after), (uint64_t)step->number)};
        step->parser->finish(step->state, &delivery->draft.host_batch->batch, rng, options->pool);
    }
}

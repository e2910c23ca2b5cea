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

void hr_batch_steps_run(const hr_engine_options *options, const hr_buf *deliveries)
{
    const hr_chain *chain = options->chain;
    const hr_step *steps = chain->binder.steps;
    int end = chain->binder.step_count, first = end;
    while (first && steps[first - 1].parser->finish) first--;
    for (size_t i = 0; first < end && i < HR_BUF_COUNT(*deliveries, hr_delivery); i++) {
        const hr_delivery *delivery = &HR_BUF_ITEMS(*deliveries, hr_delivery)[i];
        if (!delivery->host_batch) continue;
        uint64_t key = batch_key(options, &delivery->after);
        for (int step = first; step < end; step++)
            steps[step].parser->finish(steps[step].state, &delivery->host_batch->batch,
                                       (hr_rng){hr_key(key, (uint64_t)steps[step].number)},
                                       options->pool);
    }
}

#include "pipeline/ranks/strand.h"

/* Enough for all threads of one disk prefetch. Strands divide it, lest each start as many. */
#define DISK_PREFETCH_BYTES ((int64_t)64 << 20)

static hr_status make_plan(hr_strand *strands, int64_t which, const hr_resolved_options *own,
                           const hr_strand_request *request, hr_error *err)
{
    return hr_reading_plan_make(&strands[which].plan, &strands->plan, own, request->origin,
                                request->whole, request->chain, err);
}

hr_status hr_strand_plan(hr_strand *strands, int64_t which, const hr_strand_request *request,
                         hr_error *err)
{
    hr_resolved_options own = hr_options_of_strand(request->options, which), of_draws;
    if (!request->inputs->count) return make_plan(strands, which, &own, request, err);
    hr_strand *strand = &strands[which];
    hr_status rc = hr_mixed_plan_options(&own, &of_draws, err);
    if (!rc) rc = make_plan(strands, which, &of_draws, request, err);
    if (!rc) rc = hr_mixed_plan_make(&strand->mixed, &strands->mixed, request->inputs, which, err);
    return rc ? rc : hr_mixed_plan_finish(&strand->mixed, &own, request->chain, &strand->plan, err);
}

static hr_working_memory share_of(hr_working_memory memory, int64_t strands)
{
    if (strands == 1) return memory;
    memory.disk_prefetch = HR_MIN(memory.disk_prefetch, DISK_PREFETCH_BYTES) / strands;
    if (memory.stream == HR_UNLIMITED) return memory;
    memory.stream /= strands;
    memory.loads /= strands;
    memory.windows /= strands;
    return memory;
}

/* For the reader's own chain, or for that of one source of a mixture. */
static hr_engine_options engine_options(const hr_strand_request *request, const hr_chain *chain,
                                        const hr_reading_plan *plan)
{
    const hr_resolved_options *options = request->options;
    const hr_origin *origin = chain->request.origin;
    return (hr_engine_options){
        .pool = request->pool,
        .network = origin->network,
        .selection = &plan->selection,
        .batching = &plan->batching,
        .chain = chain,
        /* The batches of several strands are only copied from. */
        .allocator = options->strands > 1 ? NULL : request->allocator,
        .prefetch = options->values.prefetch,
        .memory = share_of(hr_budget_rest(origin->plan.settings->budget), options->strands),
        .skips = options->skips,
        .watched = options->values.timeout > 0,
        .siblings = options->strands - 1};
}

hr_status hr_strand_make_engine(hr_strand *strand, const hr_strand_request *request, hr_error *err)
{
    const hr_mixed_inputs *inputs = request->inputs;
    hr_engine_options engine = engine_options(request, request->chain, &strand->plan);
    if (!inputs->count) return hr_engine_create(&engine, &strand->engine, err);
    hr_engine_options *feeders = hr_calloc(inputs->count, sizeof *feeders);
    if (!feeders) return hr_no_memory(err);
    for (size_t i = 0; i < inputs->count; i++) {
        feeders[i] = engine_options(request, &inputs->items[i].chain, &strand->mixed.sources[i]);
        feeders[i].allocator = NULL;
    }
    engine.mixing = &strand->mixed.mixing;
    engine.source_names = inputs->names;
    engine.feeders = feeders;
    hr_status rc = hr_engine_create(&engine, &strand->engine, err);
    hr_free(feeders);
    return rc;
}

void hr_strand_hang_up(hr_strand *strand)
{
    hr_shared_streams_hang_up(strand->plan.selection.shared_streams);
    for (size_t i = 0; i < strand->mixed.mixing.count; i++) {
        hr_remote_interrupt(strand->mixed.inputs->items[i].origin.network.remote, true);
        hr_shared_streams_hang_up(strand->mixed.sources[i].selection.shared_streams);
    }
}

void hr_strand_free(hr_strand *strand)
{
    hr_engine_free(strand->engine);
    hr_mixed_plan_free(&strand->mixed);
    hr_reading_plan_free(&strand->plan);
}

int64_t hr_strand_width(const hr_strand *strand)
{
    return 1 + (int64_t)strand->mixed.mixing.count;
}

void hr_strand_save(const hr_strand *strand, hr_position *positions)
{
    hr_engine_save(strand->engine, positions);
}

void hr_strand_seek(hr_strand *strand, const hr_position *positions)
{
    hr_engine_restore(strand->engine, positions);
}

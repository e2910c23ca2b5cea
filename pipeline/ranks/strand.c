#include "pipeline/ranks/strand.h"

/* Enough for all threads of one disk prefetch. Strands divide it, lest each start as many. */
#define DISK_PREFETCH_BYTES ((int64_t)64 << 20)

hr_status hr_strand_plan(hr_strand *strands, int64_t which, const hr_strand_request *request,
                         hr_error *err)
{
    hr_resolved_options own = hr_options_of_strand(request->options, which);
    hr_reading_plan *plan = &strands[which].plan;
    if (which)
        return hr_reading_plan_make_like(plan, &strands->plan, &own, request->origin,
                                         request->whole, request->chain, err);
    return hr_reading_plan_make(plan, &own, request->origin, request->whole, request->chain, err);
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

hr_status hr_strand_make_engine(hr_strand *strand, const hr_strand_request *request, hr_error *err)
{
    const hr_resolved_options *options = request->options;
    hr_engine_options engine = {
        .pool = request->pool,
        .network = request->origin->network,
        .selection = &strand->plan.selection,
        .batching = &strand->plan.batching,
        .chain = request->chain,
        .allocator = request->allocator,
        .prefetch = options->values.prefetch,
        .memory = share_of(hr_budget_rest(options->settings->budget), options->strands),
        .skips = options->skips,
        .watched = options->values.timeout > 0};
    if (options->strands > 1) {
        /* An engine that stops would interrupt the requests of the others too. */
        engine.network.remote = NULL;
        /* Its batches are only copied from. */
        engine.allocator = NULL;
    }
    return hr_engine_create(&engine, &strand->engine, err);
}

void hr_strand_hang_up(hr_strand *strand)
{
    hr_shared_streams_hang_up(strand->plan.selection.shared_streams);
}

void hr_strand_free(hr_strand *strand)
{
    hr_engine_free(strand->engine);
    hr_reading_plan_free(&strand->plan);
}

int64_t hr_strand_width(const hr_strand *strand)
{
    (void)strand;
    return 1;
}

void hr_strand_save(const hr_strand *strand, hr_position *positions)
{
    *positions = hr_engine_position(strand->engine);
}

void hr_strand_seek(hr_strand *strand, const hr_position *positions)
{
    hr_engine_seek(strand->engine, positions);
}

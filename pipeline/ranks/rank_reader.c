#include "pipeline/ranks/rank_reader.h"

#include "pipeline/ranks/caching_allocator.h"

/* Enough for all threads of one disk prefetch. Ranks divide it, lest each start as many. */
#define DISK_PREFETCH_BYTES ((int64_t)64 << 20)

static hr_status make_plan(hr_rank_reader *ranks, int64_t which, const hr_resolved_options *own,
                           const hr_rank_reader_request *request, hr_error *err)
{
    return hr_reading_plan_make(&ranks[which].plan, &ranks->plan, own, request->origin,
                                request->whole, request->chain, err);
}

hr_status hr_rank_reader_plan(hr_rank_reader *ranks, int64_t which,
                              const hr_rank_reader_request *request, hr_error *err)
{
    hr_resolved_options own = hr_options_of_rank(request->options, which), of_draws;
    if (!request->inputs->count) return make_plan(ranks, which, &own, request, err);
    hr_rank_reader *reader = &ranks[which];
    hr_status rc = hr_mixed_plan_options(&own, &of_draws, err);
    if (!rc) rc = make_plan(ranks, which, &of_draws, request, err);
    if (!rc) rc = hr_mixed_plan_make(&reader->mixed, &ranks->mixed, request->inputs, which, err);
    return rc ? rc : hr_mixed_plan_finish(&reader->mixed, &own, request->chain, &reader->plan, err);
}

static hr_working_memory share_of(hr_working_memory memory, int64_t ranks)
{
    if (ranks == 1) return memory;
    memory.disk_prefetch = HR_MIN(memory.disk_prefetch, DISK_PREFETCH_BYTES) / ranks;
    if (memory.stream == HR_UNLIMITED) return memory;
    memory.stream /= ranks;
    memory.loads /= ranks;
    memory.windows /= ranks;
    return memory;
}

/* For the reader's own chain, or for that of one source of a mixture. */
static hr_engine_options engine_options(const hr_rank_reader_request *request,
                                        const hr_chain *chain, const hr_reading_plan *plan)
{
    const hr_resolved_options *options = request->options;
    const hr_origin *origin = chain->request.origin;
    return (hr_engine_options){
        .pool = request->pool,
        .network = origin->network,
        .selection = &plan->selection,
        .batching = &plan->batching,
        .chain = chain,
        /* The batches of several ranks are only copied from. */
        .allocator = options->ranks_per_process > 1 ? NULL : request->allocator,
        .prefetch = options->values.prefetch,
        .memory =
            share_of(hr_budget_rest(origin->plan.settings->budget), options->ranks_per_process),
        .skips = options->skips,
        .watched = options->values.timeout > 0,
        .siblings = options->ranks_per_process - 1};
}

hr_allocator *hr_ranks_share_memory(hr_rank_reader *ranks, const hr_rank_reader_request *request)
{
    hr_allocator *shared = hr_caching_allocator_create(&hr_frugal_allocator);
    for (int64_t rank = 0; rank < request->options->ranks_per_process; rank++) {
        ranks[rank].plan.selection.shared_memory = shared;
        for (size_t i = 0; i < request->inputs->count; i++)
            ranks[rank].mixed.sources[i].selection.shared_memory = shared;
    }
    return shared;
}

hr_status hr_rank_reader_make_engine(hr_rank_reader *reader, const hr_rank_reader_request *request,
                                     hr_error *err)
{
    const hr_mixed_inputs *inputs = request->inputs;
    hr_engine_options engine = engine_options(request, request->chain, &reader->plan);
    if (!inputs->count) return hr_engine_create(&engine, &reader->engine, err);
    hr_engine_options *feeders = hr_calloc(inputs->count, sizeof *feeders);
    if (!feeders) return hr_no_memory(err);
    for (size_t i = 0; i < inputs->count; i++) {
        feeders[i] = engine_options(request, &inputs->items[i].chain, &reader->mixed.sources[i]);
        feeders[i].allocator = NULL;
    }
    engine.mixing = &reader->mixed.mixing;
    engine.source_names = inputs->names;
    engine.feeders = feeders;
    hr_status rc = hr_engine_create(&engine, &reader->engine, err);
    hr_free(feeders);
    return rc;
}

void hr_rank_reader_hang_up(hr_rank_reader *reader)
{
    hr_shared_streams_hang_up(reader->plan.selection.shared_streams);
    for (size_t i = 0; i < reader->mixed.mixing.count; i++) {
        hr_remote_interrupt(reader->mixed.inputs->items[i].origin.network.remote, true);
        hr_shared_streams_hang_up(reader->mixed.sources[i].selection.shared_streams);
    }
}

void hr_rank_reader_free(hr_rank_reader *reader)
{
    hr_engine_free(reader->engine);
    hr_mixed_plan_free(&reader->mixed);
    hr_reading_plan_free(&reader->plan);
}

int64_t hr_rank_reader_width(const hr_rank_reader *reader)
{
    return 1 + (int64_t)reader->mixed.mixing.count;
}

void hr_rank_reader_save(const hr_rank_reader *reader, hr_position *positions)
{
    hr_engine_save(reader->engine, positions);
}

void hr_rank_reader_seek(hr_rank_reader *reader, const hr_position *positions)
{
    hr_engine_restore(reader->engine, positions);
}

/* From options to a running pipeline. Each part is made once. Only two things are added to a part
 * later, since they depend on the chain: the network's memory, and the source's needed fields. */
#include "io/files/local.h"
#include "pipeline/mix/sample_source.h"
#include "pipeline/options/launcher.h"
#include "pipeline/parts.h"
#include "pipeline/plan/stratify.h"
#include "pipeline/plan/whole_order.h"
#include "pipeline/ranks/caching_allocator.h"
#include "pipeline/released_names.h"

static hr_status open_sources(hr_pipeline *pipeline, const hr_reader_options *accepted,
                              hr_resolved_options *options, hr_destination destination,
                              hr_selection *whole, hr_error *err)
{
    const hr_reader_options *values = &options->values;
    hr_origin *origin = &pipeline->origin;
    hr_seek_stores_init(&pipeline->seek_stores,
                        &(hr_seek_request){.options = values,
                                           .choice = hr_released_seek_choice(values),
                                           .filesystem = options->settings->filesystem,
                                           .budget = options->settings->budget,
                                           .notes = &pipeline->origin.notes});
    if (!options->mixes_apart) {
        hr_status rc = hr_origin_open(origin, options, pipeline->pool, &pipeline->arena, err);
        return rc ? rc : hr_plan_whole_order(options, origin, whole, err);
    }
    hr_input_request request = {.accepted = accepted,
                                .options = options,
                                .step_rights = destination.restriction.rights,
                                .seek_provider = &pipeline->seek_stores.provider,
                                .pool = pipeline->pool,
                                .trace = pipeline->trace,
                                .arena = &pipeline->arena};
    hr_status rc = hr_mixed_inputs_open(&pipeline->inputs, &request, options, origin, err);
    hr_mixed_inputs_take_notes(&pipeline->inputs, &origin->notes);
    *whole = (hr_selection){.source = origin->source,
                            .seed = values->seed,
                            .given_limit = accepted->limit,
                            .limit = values->limit};
    return rc;
}

static hr_status compile_chain(hr_pipeline *pipeline, const hr_resolved_options *options,
                               const hr_selection *whole, hr_destination destination, hr_error *err)
{
    const hr_reader_options *values = &options->values;
    hr_chain_request request = {.whole = whole,
                                .trace = pipeline->trace,
                                .seek_provider = &pipeline->seek_stores.provider,
                                /* Packing pads with zeros, which a table would change. */
                                .defers = destination.expands && !values->pack_length,
                                .valid = values->world_size || values->virtual_ranks ||
                                         values->steps_per_epoch ||
                                         options->last_batch == HR_LAST_PAD,
                                .stacks = values->batch_size > 1 || values->virtual_ranks > 1 ||
                                          values->bucket_size || values->pack_length,
                                .bucket_by = values->bucket_by,
                                .trace_back = options->mixes_apart ? hr_sample_source_trace : NULL};
    return hr_chain_compile_for(&pipeline->chain, &pipeline->origin, options,
                                destination.restriction.rights, request, err);
}

static hr_status make_rank_readers(hr_pipeline *pipeline, const hr_rank_reader_request *request,
                                   hr_error *err)
{
    int64_t count = request->options->ranks_per_process;
    pipeline->ranks = hr_arena_calloc(&pipeline->arena, (size_t)count, sizeof *pipeline->ranks);
    if (!pipeline->ranks) return hr_no_memory(err);
    pipeline->rank_count = count;
    hr_status rc = HR_OK;
    for (int64_t i = 0; !rc && i < count; i++)
        rc = hr_rank_reader_plan(pipeline->ranks, i, request, err);
    if (!rc) rc = hr_chain_start(&pipeline->chain, err);
    if (!rc) rc = hr_mixed_inputs_start(&pipeline->inputs, err);
    if (!rc && count > 1) {
        pipeline->shared_memory = hr_ranks_share_memory(pipeline->ranks, request);
        if (!pipeline->shared_memory) rc = hr_no_memory(err);
    }
    for (int64_t i = 0; !rc && i < count; i++)
        rc = hr_rank_reader_make_engine(&pipeline->ranks[i], request, err);
    return rc;
}

/* A group is needed wherever a reader's position is more than one hr_position. */
static hr_status group_ranks(hr_pipeline *pipeline, const hr_reader_options *values,
                             const hr_allocator *allocator, hr_error *err)
{
    int64_t count = pipeline->rank_count, width = hr_rank_reader_width(pipeline->ranks);
    bool are_virtual = values->virtual_ranks != 0;
    if (!are_virtual && width == 1) return HR_OK;
    pipeline->states.ranks =
        (hr_own_ranks){.first = values->rank * count,
                       .count = count,
                       .total = are_virtual ? values->virtual_ranks : values->world_size,
                       .width = width,
                       .are_virtual = are_virtual};
    pipeline->group = hr_rank_group_create(&(hr_rank_group_options){
        .ranks = pipeline->ranks,
        .count = count,
        .allocator = allocator,
        .prefetch = values->prefetch,
        /* Only a double buffer brings an allocator. */
        .lead = allocator ? values->prefetch + 1 : 0,
        .keeps_epoch = are_virtual && pipeline->ranks->plan.batching.spans_epochs});
    return pipeline->group ? HR_OK : hr_no_memory(err);
}

static hr_state_keeper keeper_of(const hr_chain *chain, const hr_reading_plan *plan)
{
    const hr_origin *origin = chain->request.origin;
    return (hr_state_keeper){.sources = &origin->plan,
                             .format = origin->format,
                             .corrected_at_open =
                                 hr_corrections_made(origin->plan.settings->corrections),
                             .binder = &chain->binder,
                             .selection = &plan->selection,
                             .batching = &plan->batching};
}

static hr_status make_state_keeper(hr_pipeline *pipeline, hr_error *err)
{
    const hr_mixed_inputs *inputs = &pipeline->inputs;
    hr_state_keeper *keeper = &pipeline->states;
    *keeper = keeper_of(&pipeline->chain, &pipeline->ranks->plan);
    if (!inputs->count) return HR_OK;
    keeper->mixing = &inputs->mixing;
    keeper->weights_by = inputs->weights_by;
    keeper->inputs = hr_arena_calloc(&pipeline->arena, inputs->count, sizeof *keeper);
    if (!keeper->inputs) return hr_no_memory(err);
    for (size_t i = 0; i < inputs->count; i++)
        keeper->inputs[i] = keeper_of(&inputs->items[i].chain, &pipeline->ranks->mixed.sources[i]);
    return HR_OK;
}

static hr_status make_parts(hr_pipeline *pipeline, const hr_reader_options *accepted,
                            hr_destination destination, hr_error *err)
{
    hr_arena *arena = &pipeline->arena;
    hr_origin *origin = &pipeline->origin;
    hr_resolved_options options;
    hr_status rc = hr_options_resolve(accepted, &origin->network.filesystem, arena, &options, err);
    if (!rc) rc = hr_trace_open(options.values.trace, &pipeline->trace, err);
    if (rc) return rc;
    options.settings->notes = hr_notes_create(arena);
    if (!options.settings->notes) return hr_no_memory(err);
    if (hr_options_attach(&options, options.settings, arena, err)) return HR_ENOMEM;
    pipeline->pool = hr_options_pool(&options, err);
    if (!pipeline->pool) return HR_ENOMEM;

    hr_selection whole;
    rc = open_sources(pipeline, accepted, &options, destination, &whole, err);
    if (!rc) rc = compile_chain(pipeline, &options, &whole, destination, err);
    if (!rc && options.values.stratify) rc = hr_stratify(&options, &pipeline->chain, &whole, err);
    if (rc) return rc;
    hr_note_unshared(&options.values, options.settings->notes);
    rc = make_rank_readers(pipeline,
                           &(hr_rank_reader_request){.options = &options,
                                                     .whole = &whole,
                                                     .inputs = &pipeline->inputs,
                                                     .origin = origin,
                                                     .chain = &pipeline->chain,
                                                     .pool = pipeline->pool,
                                                     .allocator = destination.allocator},
                           err);
    if (rc) return rc;

    rc = make_state_keeper(pipeline, err);
    if (!rc) rc = group_ranks(pipeline, &options.values, destination.allocator, err);
    return rc ? rc
              : hr_statistics_init(&pipeline->statistics, &pipeline->chain, &pipeline->inputs,
                                   arena, err);
}

hr_status hr_pipeline_assemble(hr_pipeline *pipeline, const hr_reader_options *accepted,
                               hr_destination destination, hr_error *err)
{
    hr_filesystem *filesystem = &pipeline->origin.network.filesystem;
    if (!destination.restriction.only_steps) filesystem->rights = destination.restriction.rights;
    hr_status rc = hr_local_open(filesystem, err);
    if (!rc) rc = make_parts(pipeline, accepted, destination, err);
    hr_status refused = hr_local_refusal(filesystem, err);
    return refused ? refused : rc;
}

void hr_pipeline_take_apart(hr_pipeline *pipeline)
{
    hr_finder_free(&pipeline->finder);
    hr_buf_free(&pipeline->states.text);
    if (pipeline->rank_count) hr_rank_reader_hang_up(pipeline->ranks);
    for (int64_t i = pipeline->rank_count; i--;) hr_rank_reader_free(&pipeline->ranks[i]);
    hr_rank_group_free(pipeline->group);
    hr_caching_allocator_free(pipeline->shared_memory);
    hr_chain_free(&pipeline->chain);
    hr_mixed_inputs_close(&pipeline->inputs);
    hr_seek_stores_free(&pipeline->seek_stores);
    hr_origin_close(&pipeline->origin);
    hr_local_close(&pipeline->origin.network.filesystem);
    hr_context_release(pipeline->pool);
    hr_trace_close(pipeline->trace);
    hr_arena_free(&pipeline->arena);
}

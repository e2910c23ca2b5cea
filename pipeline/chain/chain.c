#include "pipeline/chain/chain.h"

#include "core/step/text.h"
#include "pipeline/chain/file_fetcher.h"
#include "pipeline/chain/file_fields.h"
#include "pipeline/chain/flat_runner.h"
#include "pipeline/chain/measuring.h"
#include "pipeline/chain/partners.h"
#include "pipeline/chain/probe.h"
#include "pipeline/chain/sample_runner.h"

/* `_index`, `_key`, `_source` and `_valid`. */
#define MOST_OWN_FIELDS 4

/* Its fields take the first slots, in their order. */
static hr_status bind_source(hr_binder *binder, const hr_source *source, hr_error *err)
{
    hr_status rc = HR_OK;
    for (int i = 0, slot; !rc && i < source->field_count; i++)
        rc = hr_binder_add_field(binder, &source->fields[i], &slot, err);
    return rc ? rc : hr_source_set_attributes(source, binder, 0, err);
}

/* The remote takes its memory at once, since later steps would take all that is left. */
static hr_status survey_files(hr_chain *chain, hr_error *err)
{
    hr_status rc = hr_survey_named_files(chain, err);
    if (!rc && chain->request.network)
        hr_network_take_memory(chain->request.network, chain->request.settings->budget);
    return rc;
}

static hr_status bind_steps(hr_chain *chain, hr_error *err)
{
    hr_step_calls steps = chain->request.steps;
    hr_binder *binder = &chain->binder;
    for (size_t i = 0; i < steps.spec.count; i++) {
        const hr_call *call = &steps.spec.calls[i];
        binder->may_defer = chain->request.defers && i + 1 == steps.spec.count;
        hr_status rc = hr_binder_add_step(binder, steps.parsers[i], call, err);
        if (rc == HR_EINVAL) hr_error_prefix(err, call->column ? "parser_chain" : "parser");
        if (rc) return rc;
        const hr_step *step = &binder->steps[i];
        if (step->emits) chain->emits = true;
        if (step->parser->recall) chain->recall = (hr_recall){step->parser->recall, step->state};
        if (step->parser->partners) rc = hr_partners_add_step(chain, err);
        if (rc) return rc;
        if (!step->parser->file_field) continue;
        rc = hr_file_fields_add_step(chain, err);
        if (!rc) rc = survey_files(chain, err);
        if (rc) return rc;
    }
    if (!binder->live_count)
        return hr_fail(err, HR_EINVAL, "parser_chain: the chain leaves no field");
    for (const hr_step *step = binder->steps; step < binder->steps + binder->step_count; step++)
        if (step->parser->review) step->parser->review(step->state, binder);
    return HR_OK;
}

static hr_column_type type_of(const hr_binder *binder, int slot)
{
    return hr_column_type_of(&binder->fields[slot], binder->fills[slot]);
}

/* Gives loose columns the sizes of the first valid sample. */
static hr_status learn_shapes(hr_chain *chain, hr_error *err)
{
    const hr_sample *sample;
    const hr_record *record;
    hr_status rc = hr_probe_first_sample(chain, &sample, &record, err);
    if (rc) return rc == HR_END ? HR_OK : rc;
    hr_location location;
    chain->request.source->ops->locate(chain->request.source, record, false, &location);
    chain->model = hr_arena_strdup(&chain->binder.arena, location.text);
    if (!chain->model) return hr_no_memory(err);
    for (int i = 0; i < chain->checked_count; i++) {
        int column = chain->checked[i], slot = chain->binder.live[column];
        hr_field field = chain->binder.fields[slot];
        for (int d = field.lod_levels > 0; d < field.rank; d++)
            field.shape[d] = sample->values[slot].shape[d];
        chain->layout.types[column] = hr_column_type_of(&field, chain->binder.fills[slot]);
    }
    return HR_OK;
}

static hr_status add_own_field(hr_chain *chain, hr_field field, int *slot, hr_error *err)
{
    hr_status rc = hr_binder_add_field(&chain->binder, &field, slot, err);
    if (rc == HR_EINVAL)
        hr_error_prefix(err, "%s adds a field",
                        slot == &chain->valid_slot ? "sharding or padding" : "meta");
    if (!rc) chain->layout.types[chain->layout.count++] = type_of(&chain->binder, *slot);
    return rc;
}

static hr_status lay_out(hr_chain *chain, hr_error *err)
{
    hr_binder *binder = &chain->binder;
    size_t most = (size_t)binder->live_count + MOST_OWN_FIELDS;
    hr_column_type *types = hr_arena_calloc(&binder->arena, most, sizeof *types);
    chain->checked = hr_arena_calloc(&binder->arena, most, sizeof *chain->checked);
    if (!types || !chain->checked) return hr_no_memory(err);
    chain->layout = (hr_layout){types, binder->live_count};
    /* Groups may differ in their shapes, so the batcher compares those within each batch. */
    bool stacks = chain->request.stacks && !(chain->measuring && chain->measuring->measurer.group);
    for (int c = 0; c < binder->live_count; c++) {
        types[c] = type_of(binder, binder->live[c]);
        if (types[c].kind == HR_COLUMN_LOOSE && !types[c].padded && stacks)
            chain->checked[chain->checked_count++] = c;
    }
    hr_status rc = chain->checked_count ? learn_shapes(chain, err) : HR_OK;
    if (!rc && chain->checked_count && !chain->model)
        rc = hr_fail(err, HR_EDATA, "there is no sample to take the shape of '%s' from",
                     types[chain->checked[0]].field.name);
    if (!rc && chain->request.meta) {
        rc = add_own_field(chain, hr_scalar_field("_index", HR_INT64), &chain->index_slot, err);
        if (!rc) rc = add_own_field(chain, hr_bytes_field("_key"), &chain->key_slot, err);
        if (!rc) rc = hr_bind_set_text(binder, chain->key_slot, true, err);
        if (!rc && chain->request.trace_back)
            rc = add_own_field(chain, hr_scalar_field("_source", HR_INT64), &chain->source_slot,
                               err);
    }
    if (!rc && chain->request.valid)
        rc = add_own_field(chain, hr_scalar_field("_valid", HR_BOOL), &chain->valid_slot, err);
    return rc;
}

static const char *advise_on_names(const hr_chain_request *request)
{
    const hr_source_plan *plan = request->origin ? &request->origin->plan : NULL;
    if (!plan || plan->sources.count < 2 || plan->names.count) return NULL;
    return "the sources are read one after the other, unless `names` gives each its own field, "
           "side "
           "by side";
}

hr_status hr_chain_compile(hr_chain *chain, const hr_chain_request *request, hr_error *err)
{
    chain->request = *request;
    chain->index_slot = chain->key_slot = chain->source_slot = chain->valid_slot = -1;
    hr_status rc =
        hr_binder_init(&chain->binder, request->settings, request->steps.spec.count, err);
    chain->binder.origin = request->origin;
    chain->binder.no_field_advice = advise_on_names(request);
    chain->binder.earlier = request->earlier;
    chain->binder.seek_provider = request->seek_provider;
    if (!rc) rc = hr_probe_begin(chain, err);
    if (!rc) rc = bind_source(&chain->binder, request->source, err);
    if (!rc) rc = hr_file_fields_add_source(chain, err);
    if (!rc) rc = bind_steps(chain, err);
    if (!rc && hr_file_fields_settle(chain)) rc = survey_files(chain, err);
    if (!rc && request->bucket_by) rc = hr_measuring_plan(chain, request->bucket_by, err);
    return rc ? rc : lay_out(chain, err);
}

hr_status hr_chain_compile_for(hr_chain *chain, hr_origin *origin,
                               const hr_resolved_options *options, const hr_rights *step_rights,
                               hr_chain_request request, hr_error *err)
{
    chain->step_filesystem = *options->settings->filesystem;
    chain->step_filesystem.rights = step_rights;
    chain->step_settings = *options->settings;
    chain->step_settings.filesystem = &chain->step_filesystem;
    request.source = origin->source;
    request.origin = origin;
    request.network = &origin->network;
    request.steps = options->steps;
    request.settings = &chain->step_settings;
    request.seed = options->values.seed;
    request.meta = options->values.meta;
    request.skips = options->skips;
    hr_status rc = hr_chain_compile(chain, &request, err);
    /* A step may have been the first to read a URL. */
    hr_network_take_memory(&origin->network, options->settings->budget);
    return !rc && chain->names_urls ? hr_origin_serve_urls(origin, err) : rc;
}

bool *hr_chain_needed_slots(const hr_chain *chain, hr_arena *arena)
{
    const hr_binder *binder = &chain->binder;
    bool *needed = hr_arena_calloc(arena, (size_t)binder->slot_count, sizeof *needed);
    if (!needed) return NULL;
    memcpy(needed, binder->is_read, (size_t)binder->slot_count * sizeof *needed);
    for (int i = 0; i < binder->live_count; i++) needed[binder->live[i]] = true;
    return needed;
}

hr_status hr_chain_first_row(hr_chain *chain, hr_rows *rows, hr_error *err)
{
    /* A fresh probe, since the last one's runner lacks the fields that were added after it. */
    hr_status rc = hr_probe_begin(chain, err);
    const hr_sample *sample;
    const hr_record *record;
    if (!rc) rc = hr_probe_first_sample(chain, &sample, &record, err);
    if (rc) return rc;
    for (int c = 0; c < chain->layout.count; c++)
        if (!hr_column_add(&rows->columns[c], &chain->layout.types[c],
                           &sample->values[chain->binder.live[c]]))
            return hr_no_memory(err);
    rows->count++;
    return HR_OK;
}

hr_status hr_chain_start(hr_chain *chain, hr_error *err)
{
    hr_probe_end(chain);
    hr_binder *binder = &chain->binder;
    hr_source *source = chain->request.source;
    bool *needed = hr_chain_needed_slots(chain, &binder->arena);
    chain->seats = hr_arena_calloc(&binder->arena, HR_MAX_THREADS, sizeof *chain->seats);
    if (!needed || !chain->seats) return hr_no_memory(err);
    /* `_key` is made from a record's own block, so that must be loaded. */
    hr_recall spares_loads = chain->request.meta ? (hr_recall){0} : chain->recall;
    return hr_source_start(source, needed, spares_loads, err);
}

void hr_chain_free(hr_chain *chain)
{
    hr_probe_end(chain);
    for (int seat = 0; chain->seats && seat < HR_MAX_THREADS; seat++) {
        hr_sample_runner_free(chain->seats[seat].runner);
        hr_flat_runner_free(chain->seats[seat].flat_runner);
    }
    hr_file_fields_free(chain);
    hr_binder_free(&chain->binder);
}

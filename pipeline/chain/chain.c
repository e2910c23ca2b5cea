#include "pipeline/chain/chain.h"

#include "core/base/suggest.h"
#include "pipeline/builtin/lists.h"
#include "pipeline/chain/probe.h"

static hr_status find_parser(const hr_call *call, const hr_parser **parser, hr_error *err)
{
    hr_suggestion nearest = {.given = call->name};
    for (const hr_parser *const *each = hr_parsers; (*parser = *each); each++) {
        if (strcmp((*each)->name, call->name) == 0) return HR_OK;
        hr_suggest(&nearest, (*each)->name);
    }
    hr_error_set(err, HR_EINVAL, "column %d: there is no parser '%s'", call->column, call->name);
    hr_error_suggest(err, &nearest);
    return HR_EINVAL;
}

static hr_status put_plugin_first(const char *path, hr_arena *arena, hr_spec *spec, hr_error *err)
{
    hr_call *calls = hr_arena_calloc(arena, spec->count + 1, sizeof *calls);
    hr_argument *argument = hr_arena_calloc(arena, 1, sizeof *argument);
    const char *copy = hr_arena_strdup(arena, path);
    if (!calls || !argument || !copy) return hr_no_memory(err);
    *argument = (hr_argument){.value = {.text = copy, .quoted = true}};
    calls[0] = (hr_call){"plugin", {argument, 1}, 0};
    if (spec->count) memcpy(calls + 1, spec->calls, spec->count * sizeof *calls);
    *spec = (hr_spec){calls, spec->count + 1};
    return HR_OK;
}

hr_status hr_chain_parse(const char *parser, const char *text, hr_arena *arena, hr_spec *spec,
                         hr_error *err)
{
    hr_status rc = hr_spec_parse(text ? text : "", arena, spec, err);
    /* A misspelt name is refused before any file is opened. */
    const hr_parser *found;
    for (size_t i = 0; !rc && i < spec->count; i++) rc = find_parser(&spec->calls[i], &found, err);
    if (rc == HR_EINVAL) hr_error_prefix(err, "parser_chain");
    return rc || !parser ? rc : put_plugin_first(parser, arena, spec, err);
}

static hr_status bind_steps(hr_chain *chain, hr_error *err)
{
    const hr_chain_request *request = &chain->request;
    hr_binder *binder = &chain->binder;
    hr_status rc = HR_OK;
    for (int i = 0, slot; !rc && i < request->source->field_count; i++)
        rc = hr_binder_add_field(binder, &request->source->fields[i], &slot, err);
    for (size_t i = 0; !rc && i < request->spec.count; i++) {
        const hr_call *call = &request->spec.calls[i];
        const hr_parser *parser;
        binder->may_defer = request->defers && i + 1 == request->spec.count;
        rc = find_parser(call, &parser, err);
        if (!rc) rc = hr_binder_add_step(binder, parser, call, err);
        if (rc == HR_EINVAL) hr_error_prefix(err, call->column ? "parser_chain" : "parser");
        chain->emits |= binder->steps[i].emits;
    }
    if (!rc && !binder->live_count)
        return hr_fail(err, HR_EINVAL, "parser_chain: the chain leaves no field");
    return rc;
}

static hr_column_type type_of(const hr_binder *binder, int slot)
{
    return hr_column_type_of(&binder->fields[slot], binder->fills[slot]);
}

/* Gives loose columns the sizes of the first sound sample. */
static hr_status learn_shapes(hr_chain *chain, hr_error *err)
{
    const hr_sample *sample;
    const hr_record *record;
    hr_status rc = hr_probe_first_sample(chain, &sample, &record, err);
    if (rc) return rc == HR_END ? HR_OK : rc;
    hr_location place;
    chain->request.source->ops->locate(chain->request.source, record, false, &place);
    if (!(chain->model = hr_arena_strdup(&chain->binder.arena, place.text)))
        return hr_no_memory(err);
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
    size_t most = (size_t)binder->live_count + 3;
    hr_column_type *types = hr_arena_calloc(&binder->arena, most, sizeof *types);
    chain->checked = hr_arena_calloc(&binder->arena, most, sizeof *chain->checked);
    if (!types || !chain->checked) return hr_no_memory(err);
    chain->layout = (hr_layout){types, binder->live_count};
    for (int c = 0; c < binder->live_count; c++) {
        types[c] = type_of(binder, binder->live[c]);
        if (types[c].kind == HR_COLUMN_LOOSE && chain->request.stacks)
            chain->checked[chain->checked_count++] = c;
    }
    hr_status rc = chain->checked_count ? learn_shapes(chain, err) : HR_OK;
    if (!rc && chain->checked_count && !chain->model)
        rc = hr_fail(err, HR_EDATA, "there is no sample to take the shape of '%s' from",
                     types[chain->checked[0]].field.name);
    if (!rc && chain->request.meta) {
        rc = add_own_field(chain, hr_scalar_field("_index", HR_INT64), &chain->index_slot, err);
        if (!rc) rc = add_own_field(chain, hr_bytes_field("_key"), &chain->key_slot, err);
    }
    if (!rc && chain->request.valid)
        rc = add_own_field(chain, hr_scalar_field("_valid", HR_BOOL), &chain->valid_slot, err);
    return rc;
}

hr_status hr_chain_compile(hr_chain *chain, const hr_chain_request *request, hr_error *err)
{
    chain->request = *request;
    chain->index_slot = chain->key_slot = chain->valid_slot = -1;
    hr_status rc = hr_binder_init(&chain->binder, request->settings, request->spec.count, err);
    chain->binder.seek_provider = request->seek_provider;
    if (!rc && !hr_probe_attach(chain)) rc = hr_no_memory(err);
    if (!rc) rc = bind_steps(chain, err);
    return rc ? rc : lay_out(chain, err);
}

hr_status hr_chain_first_row(hr_chain *chain, hr_rows *rows, hr_error *err)
{
    /* A fresh probe, since the last one's runner lacks the fields that were added after it. */
    hr_chain_end_probing(chain);
    if (!hr_probe_attach(chain)) return hr_no_memory(err);
    const hr_sample *sample;
    const hr_record *record;
    hr_status rc = hr_probe_first_sample(chain, &sample, &record, err);
    if (rc) return rc;
    for (int c = 0; c < chain->layout.count; c++)
        if (!hr_column_add(&rows->columns[c], &chain->layout.types[c],
                           &sample->values[chain->binder.live[c]]))
            return hr_no_memory(err);
    rows->count++;
    return HR_OK;
}

hr_status hr_chain_count_source(hr_chain *chain, hr_error *err)
{
    /* The records that were probed so far have no index. */
    hr_chain_end_probing(chain);
    if (!hr_probe_attach(chain)) return hr_no_memory(err);
    return hr_source_count(chain->request.source, chain->request.plan->pool, err);
}

void hr_chain_end_probing(hr_chain *chain)
{
    hr_probe_free(chain->probe);
    chain->probe = NULL;
}

void hr_chain_free(hr_chain *chain)
{
    hr_chain_end_probing(chain);
    hr_binder_free(&chain->binder);
}

#include "pipeline/mix/input.h"

#include "pipeline/mix/origin_step.h"
#include "pipeline/plan/whole_order.h"
#include "queues/mix/mixer.h"

/* Where a message starts with the option of a lone reader, puts the mixture's in its place. */
static void rename_option(hr_error *err, const char *lone, const char *list, size_t which)
{
    size_t length = strlen(lone);
    if (!err || strncmp(err->message, lone, length) != 0 || err->message[length] != ':') return;
    char *cause = err->message + length + strlen(": ");
    memmove(err->message, cause, strlen(cause) + 1);
    hr_error_prefix(err, "%s[%zu]", list, which);
}

/* Only what bears on reading one source. It goes on pass after pass, and its ranks need not keep
 * pace. Frozen: a mixture's stream depends on the seeds. */
static hr_reader_options own_values(const hr_input_request *request, size_t which)
{
    const hr_reader_options *given = request->accepted, *values = &request->options->values;
    const hr_strings *chains = &request->options->source_chains;
    const hr_strings *formats = &request->options->source_formats;
    const char *format = formats->count ? formats->items[which] : given->format;
    return (hr_reader_options){.source = request->options->sources.items[which],
                               .format = format,
                               .parser_chain = chains->count ? chains->items[which] : NULL,
                               .shuffle = given->shuffle,
                               .meta = given->meta,
                               .seed = given->seed + which,
                               .shuffle_mode = given->shuffle_mode,
                               .buffer_size = given->buffer_size,
                               .buffer_bytes = given->buffer_bytes,
                               .split = given->split,
                               .split_seed = given->split_seed,
                               .classes = given->classes,
                               .epochs = HR_FOREVER,
                               .buffer_type = given->buffer_type,
                               .context = request->pool,
                               .on_error = given->on_error,
                               .max_record_bytes = given->max_record_bytes,
                               .max_pixels = given->max_pixels,
                               .verify = given->verify,
                               .rank = values->rank,
                               .world_size = values->world_size,
                               .shard = values->world_size ? NULL : "none",
                               .timeout = given->timeout,
                               .encoding = given->encoding,
                               .refill = 1,
                               .compat_level = given->compat_level,
                               .virtual_ranks = values->virtual_ranks ? values->virtual_ranks
                                                                      : values->world_size,
                               .batch_size = request->options->ranks_per_process};
}

/* Adds the borrowed steps, and the one that ends the chain. */
static hr_status lengthen_chain(hr_step_calls *steps, hr_step_calls from, size_t borrowed,
                                hr_arena *arena, hr_error *err)
{
    size_t own = steps->spec.count, count = own + borrowed + 1;
    hr_call *calls = hr_arena_calloc(arena, count, sizeof *calls);
    const hr_parser **parsers = hr_arena_calloc(arena, count, sizeof(hr_parser *));
    if (!calls || !parsers) return hr_no_memory(err);
    for (size_t i = 0; i < own + borrowed; i++) {
        calls[i] = i < own ? steps->spec.calls[i] : from.spec.calls[i - own];
        parsers[i] = i < own ? steps->parsers[i] : from.parsers[i - own];
    }
    calls[count - 1] = (hr_call){.name = hr_origin_step.name, .column = 1};
    parsers[count - 1] = &hr_origin_step;
    *steps = (hr_step_calls){{calls, count}, parsers};
    return HR_OK;
}

size_t hr_count_sample_steps(hr_step_calls steps)
{
    size_t count = 0;
    while (count < steps.spec.count && !steps.parsers[count]->finish) count++;
    return count;
}

static hr_status refuse_batch_steps(hr_step_calls steps, size_t which, hr_error *err)
{
    size_t count = hr_count_sample_steps(steps);
    if (count == steps.spec.count) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "source_chains[%zu]: %s works on whole batches; move it to parser_chain", which,
                   steps.parsers[count]->name);
}

static hr_status resolve(hr_mixed_input *self, const hr_input_request *request, size_t which,
                         size_t borrowed, int64_t memory_limit, hr_error *err)
{
    hr_resolved_options *options = &self->options;
    hr_reader_options values = own_values(request, which);
    values.memory_limit = memory_limit;
    hr_status rc =
        hr_options_resolve(&values, &self->origin.network.filesystem, request->arena, options, err);
    if (rc) return rc;
    self->own_steps = options->steps.spec.count;
    rc = refuse_batch_steps(options->steps, which, err);
    if (!rc)
        rc =
            lengthen_chain(&options->steps, request->options->steps, borrowed, request->arena, err);
    if (rc) return rc;
    /* Real ranks divide a pass as virtual ones do, but each has the memory for a whole window. */
    if (!request->options->values.virtual_ranks) options->has_buffer_bytes = true;
    options->deals_by_size = request->options->deals_by_size || request->options->values.weights_by;
    options->mixes_rows = hr_mixes_rows(&values, options->steps);
    return hr_options_attach(options, request->options->settings, request->arena, err);
}

static hr_status compile_chain(hr_mixed_input *self, const hr_input_request *request, size_t which,
                               hr_error *err)
{
    hr_chain_request chain = {.whole = &self->whole,
                              .trace = request->trace,
                              .seek_provider = request->seek_provider,
                              .earlier = which ? &self[-1].chain.binder : NULL,
                              .pass_bits = HR_PASS_BITS};
    return hr_chain_compile_for(&self->chain, &self->origin, &self->options, request->step_rights,
                                chain, err);
}

static void name_culprit(const hr_mixed_input *self, const hr_resolved_options *reader,
                         size_t which, hr_error *err)
{
    const hr_chain *chain = &self->chain;
    if (reader->source_formats.count) rename_option(err, "format", "source_formats", which);
    if (chain->request.source && (size_t)chain->binder.step_count >= self->own_steps)
        hr_error_append(err, " (in %s)", hr_mixed_input_name(self));
    else if (reader->source_chains.count)
        rename_option(err, "parser_chain", "source_chains", which);
}

hr_status hr_mixed_input_open(hr_mixed_input *self, const hr_input_request *request, size_t which,
                              size_t borrowed, int64_t memory_limit, hr_pool **io_pool,
                              hr_error *err)
{
    /* It has the reader's folder and rights, but gets a remote of its own. So only the sources that
     * are behind a network go through the I/O pool. */
    self->origin.network.filesystem = *request->options->settings->filesystem;
    self->origin.network.shared_pool = io_pool;
    hr_status rc = resolve(self, request, which, borrowed, memory_limit, err);
    if (!rc) rc = hr_origin_open(&self->origin, &self->options, request->pool, request->arena, err);
    if (!rc) rc = hr_plan_whole_order(&self->options, &self->origin, &self->whole, err);
    if (!rc) rc = compile_chain(self, request, which, err);
    if (rc == HR_EINVAL) name_culprit(self, request->options, which, err);
    return rc;
}

void hr_mixed_input_close(hr_mixed_input *self)
{
    hr_chain_free(&self->chain);
    hr_origin_close(&self->origin);
    *self = (hr_mixed_input){0};
}

int hr_mixed_input_fields(const hr_mixed_input *self)
{
    const hr_binder *binder = &self->chain.binder;
    int origin = binder->steps[binder->step_count - 1].first_output, column = 0;
    while (binder->live[column] != origin) column++;
    return column;
}

int hr_mixed_input_find(const hr_mixed_input *self, const char *name)
{
    for (int c = hr_mixed_input_fields(self); c--;)
        if (strcmp(self->chain.layout.types[c].field.name, name) == 0) return c;
    return -1;
}

#include "pipeline/mix/inputs.h"

#include "pipeline/chain/probe.h"
#include "pipeline/mix/sample_source.h"
#include "pipeline/plan/weights.h"

#include <math.h>

/* The mixture's own runs and batches get this part of memory_limit. The sources share the rest. */
#define MIXTURE_PART 4

/* Without source_chains, parser_chain is each source's. It must also run before the mixing where it
 * is what makes the field of weights_by, which only the first source's own chain can tell. */
static hr_status open_all(hr_mixed_inputs *self, const hr_input_request *request, size_t *borrowed,
                          hr_error *err)
{
    const hr_resolved_options *options = request->options;
    int64_t limit = options->values.memory_limit;
    if (limit) limit = HR_MAX((limit - limit / MIXTURE_PART) / (int64_t)self->count, 1);
    size_t sample_steps = hr_count_sample_steps(options->steps);
    *borrowed = options->source_chains.count ? 0 : sample_steps;
    hr_status rc =
        hr_mixed_input_open(self->items, request, 0, *borrowed, limit, &self->io_pool, err);
    if (rc) return rc;
    size_t next = 1;
    if (self->weights_by && *borrowed < sample_steps &&
        hr_mixed_input_find(self->items, self->weights_by) < 0) {
        hr_mixed_input_close(self->items);
        *borrowed = sample_steps;
        next = 0;
    }
    for (; next < self->count && !rc; next++)
        rc = hr_mixed_input_open(&self->items[next], request, next, *borrowed, limit,
                                 &self->io_pool, err);
    return rc;
}

static hr_status keep_mixed_steps(hr_step_calls *steps, size_t borrowed, hr_error *err)
{
    if (borrowed)
        *steps = (hr_step_calls){{steps->spec.calls + borrowed, steps->spec.count - borrowed},
                                 steps->parsers + borrowed};
    for (size_t i = 0; i < steps->spec.count; i++)
        if (steps->parsers[i]->recall || steps->parsers[i]->file_field ||
            steps->parsers[i]->frame || steps->parsers[i]->partners)
            return hr_fail(err, HR_EINVAL,
                           "parser_chain: %s must know its source; move it, and the steps before "
                           "it, to each of source_chains",
                           steps->parsers[i]->name);
    return HR_OK;
}

/* The number of the field whose elements are counted, or -1. */
static hr_status find_token_field(const hr_mixed_inputs *self, const hr_source *source, int *field,
                                  hr_error *err)
{
    const char *name = self->weights_by;
    for (*field = 0; *field < source->field_count; ++*field) {
        const hr_field *each = &source->fields[*field];
        if (name ? strcmp(each->name, name) != 0 : !each->lod_levels) continue;
        if (each->rank) return HR_OK;
        return hr_fail(err, HR_EINVAL, "weights_by: %s is one number, and no sequence",
                       hr_field_text(each).text);
    }
    *field = -1;
    if (!name) return HR_OK;
    hr_error_set(err, HR_EINVAL, "weights_by: there is no field %s; the sources give",
                 hr_quote(name, strlen(name)).text);
    for (int i = 0; i < source->field_count; i++)
        hr_error_append(err, "%s %s", i ? "," : "", source->fields[i].name);
    return HR_EINVAL;
}

static hr_status check_gives_sample(hr_mixed_input *source, hr_error *err)
{
    hr_status rc = hr_probe_any_sample(&source->chain, err);
    if (rc != HR_END) return rc;
    return hr_fail(err, HR_EDATA, "%s: has a weight but gives no sample; give it the weight 0",
                   hr_mixed_input_name(source));
}

static hr_status weigh(hr_mixed_inputs *self, const hr_reader_options *values,
                       const hr_source *samples, hr_arena *arena, hr_error *err)
{
    hr_source_terms *terms = hr_arena_calloc(arena, self->count, sizeof *terms);
    if (!terms) return hr_no_memory(err);
    self->mixing.terms = terms;
    double sum = 0;
    for (size_t i = 0; i < self->count; i++) sum += values->weights[i];
    /* Scaling by a power of two keeps the weights' ratios exact, and their quotients finite. */
    int exponent, tokens;
    frexp(sum, &exponent);
    hr_status rc = find_token_field(self, samples, &tokens, err);
    for (size_t i = 0; i < self->count && !rc; i++) {
        hr_mixed_input *source = &self->items[i];
        terms[i] = (hr_source_terms){.weight = ldexp(values->weights[i], -exponent),
                                     .token_column = tokens < 0 ? -1 : source->columns[tokens],
                                     .origin_column = hr_mixed_input_fields(source)};
        if (terms[i].weight > 0) rc = check_gives_sample(source, err);
    }
    return rc;
}

/* It stands where a lone source's would, but has no files. */
static hr_status open_origin(hr_mixed_inputs *self, const hr_input_request *request,
                             hr_origin *origin, hr_error *err)
{
    const hr_resolved_options *options = request->options;
    hr_arena *arena = request->arena;
    self->names = hr_arena_calloc(arena, self->count, sizeof *self->names);
    if (!self->names) return hr_no_memory(err);
    origin->format = self->items->origin.format;
    for (size_t i = 0; i < self->count; i++) {
        const char *format = self->items[i].origin.format;
        self->names[i] = hr_mixed_input_name(&self->items[i]);
        if (strcmp(format, self->items->origin.format) != 0) origin->format = "mixed";
    }
    origin->plan.sources = (hr_strings){self->names, self->count};
    origin->plan.steps = options->steps;
    hr_status rc = hr_sample_source_open(self->items, &self->mixing, &origin->source, err);
    if (!rc && !origin->source->field_count)
        rc = hr_fail(err, HR_EINVAL, "the sources' chains leave no field");
    return rc;
}

hr_status hr_mixed_inputs_open(hr_mixed_inputs *self, const hr_input_request *request,
                               hr_resolved_options *options, hr_origin *origin, hr_error *err)
{
    const hr_reader_options *values = &options->values;
    hr_arena *arena = request->arena;
    hr_budget *budget = options->settings->budget;
    size_t count = options->sources.count, borrowed;
    origin->pool = request->pool;
    origin->plan = (hr_source_plan){.settings = options->settings,
                                    .pool = request->pool,
                                    .notes = &origin->notes,
                                    .files = &origin->files,
                                    .arena = arena};
    origin->network.filesystem.corrections = options->settings->corrections;
    if (budget->limit) budget->limit = HR_MAX(budget->limit / MIXTURE_PART, 1);
    hr_status rc = hr_weights_check((hr_floats){values->weights, values->weight_count}, count, err);
    if (!rc) rc = hr_network_open(&origin->network, budget, err);
    if (rc) return rc;
    self->items = hr_arena_calloc(arena, count, sizeof *self->items);
    if (values->weights_by) self->weights_by = hr_arena_strdup(arena, values->weights_by);
    if (!self->items || (values->weights_by && !self->weights_by)) return hr_no_memory(err);
    self->count = count;
    self->mixing = (hr_mixing){.count = count,
                               .by_tokens = values->weights_by != NULL,
                               .endless = values->steps_per_epoch || values->epochs == HR_FOREVER,
                               .limit = values->limit};
    rc = open_all(self, request, &borrowed, err);
    if (!rc) rc = keep_mixed_steps(&options->steps, borrowed, err);
    if (!rc) rc = open_origin(self, request, origin, err);
    return rc ? rc : weigh(self, values, origin->source, arena, err);
}

hr_status hr_mixed_inputs_start(hr_mixed_inputs *self, hr_error *err)
{
    hr_status rc = HR_OK;
    for (size_t i = 0; i < self->count && !rc; i++) rc = hr_chain_start(&self->items[i].chain, err);
    return rc;
}

void hr_mixed_inputs_take_notes(hr_mixed_inputs *self, hr_buf *notes)
{
    for (size_t i = 0; i < self->count; i++) {
        hr_buf *own = &self->items[i].origin.notes;
        if (own->size && hr_buf_printf(notes, "%.*s", (int)own->size, (const char *)own->data))
            own->size = 0;
    }
}

void hr_mixed_inputs_close(hr_mixed_inputs *self)
{
    for (size_t i = 0; i < self->count; i++) hr_mixed_input_close(&self->items[i]);
    hr_context_release(self->io_pool);
}

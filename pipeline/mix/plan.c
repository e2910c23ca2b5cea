#include "pipeline/mix/plan.h"

#include "pipeline/chain/probe.h"

/* A source's runs go into no batch, so only their time bounds them. */
#define MOST_RUN_RECORDS 65536
/* A mixture is given up after so many draws in a row that add nothing to a batch. They are all kept
 * until the next batch, and a small weight makes even an epoch that ends as good as endless. */
#define MOST_IDLE_DRAWS (1 << 20)

static hr_status plan_source(hr_reading_plan *plan, const hr_reading_plan *first,
                             hr_mixed_input *input, int64_t which, hr_error *err)
{
    hr_resolved_options own = hr_options_of_rank(&input->options, which);
    return hr_reading_plan_make(plan, first, &own, &input->origin, &input->whole, &input->chain,
                                err);
}

hr_status hr_mixed_plan_make(hr_mixed_plan *self, const hr_mixed_plan *first,
                             hr_mixed_inputs *inputs, int64_t which, hr_error *err)
{
    self->sources = hr_calloc(inputs->count, sizeof *self->sources);
    if (!self->sources) return hr_no_memory(err);
    self->inputs = inputs;
    self->mixing = inputs->mixing;
    hr_status rc = HR_OK;
    for (size_t i = 0; i < inputs->count && !rc; i++) {
        hr_reading_plan *plan = &self->sources[i];
        if (self->mixing.terms[i].weight > 0)
            rc = plan_source(plan, &first->sources[i], &inputs->items[i], which, err);
        else
            plan->selection = inputs->items[i].whole;
        plan->batching =
            (hr_batching){.batch_size = MOST_RUN_RECORDS, .epochs = HR_FOREVER, .stride = 1};
    }
    return rc;
}

/* The draws are all this rank's own, and it fills each batch with them. */
hr_status hr_mixed_plan_options(const hr_resolved_options *options, hr_resolved_options *of_draws,
                                hr_error *err)
{
    const hr_reader_options *values = &options->values;
    *of_draws = *options;
    of_draws->values.virtual_ranks = of_draws->values.rank = 0;
    of_draws->values.world_size = HR_MIN(values->world_size, 1);
    of_draws->values.refill = values->world_size > 0;
    if (values->world_size <= 1 || values->steps_per_epoch) return HR_OK;
    /* Their epochs would end at different steps, so no state could tell another rank's place. */
    if (values->limit < INT64_MAX)
        return hr_fail(err, HR_EINVAL,
                       "on several ranks, a mixture takes limit only with steps_per_epoch, so "
                       "that all ranks take equal steps");
    if (values->epochs == HR_FOREVER) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "the batches of a mixture cannot be known in advance; give steps_per_epoch or "
                   "epochs=forever, so that all ranks take equal steps");
}

hr_status hr_mixed_plan_finish(hr_mixed_plan *self, const hr_resolved_options *options,
                               hr_chain *chain, hr_reading_plan *draws, hr_error *err)
{
    const hr_reader_options *values = &options->values;
    hr_batching *batching = &draws->batching;
    bool is_limited = values->limit < INT64_MAX;
    if (is_limited && values->world_size)
        self->mixing.limit = hr_dealt(values->limit, values->rank, values->world_size);
    draws->selection.shard = (hr_shard){.rank = values->rank};
    batching->refills = false;
    batching->spans_epochs = self->mixing.endless && !values->steps_per_epoch && !is_limited;
    batching->most_idle_records = MOST_IDLE_DRAWS;
    if (!self->mixing.endless || is_limited) return HR_OK;
    hr_status rc = batching->filler ? HR_OK : hr_probe_any_sample(chain, err);
    if (rc != HR_END) return rc;
    return hr_fail(err, HR_EDATA, "parser_chain gives no sample, so epochs=forever would hang");
}

void hr_mixed_plan_free(hr_mixed_plan *self)
{
    for (size_t i = 0; self->inputs && i < self->inputs->count; i++)
        hr_reading_plan_free(&self->sources[i]);
    hr_free(self->sources);
}

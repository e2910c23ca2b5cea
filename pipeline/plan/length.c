#include "pipeline/plan/length.h"

#include "pipeline/chain/sample_runner.h"

/* A search for blank records is given up if it would read more than this. */
#define MOST_SEARCHED_BYTES 0x1p28
/* So many records tell the size of the rest. */
#define MEASURED_RECORDS 1024
/* What opening a file counts as. */
#define FILE_BYTES 4096

static int64_t batches_of(const hr_batching *batching, int64_t samples)
{
    int64_t size = hr_global_batch_size(batching);
    return samples / size + (samples % size && batching->last_batch != HR_LAST_DROP);
}

static bool regroups(const hr_batching *batching, const hr_chain *chain)
{
    return chain->emits || batching->batch_tokens || batching->pack_length ||
           batching->spans_epochs || batching->sorting.has_groups;
}

int64_t hr_most_batches(const hr_reading_plan *plan, const hr_chain *chain)
{
    const hr_batching *batching = &plan->batching;
    if (batching->steps) return batching->steps;
    int64_t records = hr_selection_count(&plan->selection);
    return records < 0 || regroups(batching, chain) ? -1 : batches_of(batching, records);
}

static hr_status unknown(hr_error *err, const char *cause, const char *step)
{
    return hr_fail(err, HR_EINVAL,
                   "only reading would tell its batches, since %s%s%s; steps_per_epoch fixes their "
                   "number",
                   step, *step ? " " : "", cause);
}

/* A bad record is not blank: it ends the loop with its error. */
static hr_status is_blank(hr_sample_runner *runner, const hr_record *record, hr_block *spare,
                          bool *blank, hr_error *err)
{
    hr_status rc = HR_OK;
    if (record->block && record->block->unloaded)
        rc = hr_source_load_record(runner->chain->request.source, &record, spare, err);
    if (!rc) rc = hr_sample_runner_parse(runner, record, 0, err);
    *blank = !rc && !runner->emitted;
    return rc == HR_EDATA ? HR_OK : rc;
}

static hr_status search(hr_sample_runner *runner, hr_cursor *cursor, hr_block *spare,
                        int64_t *blanks, hr_error *err)
{
    const hr_source *source = cursor->source;
    double bytes = 0;
    for (int64_t seen = 1;; seen++) {
        hr_record record;
        bool blank;
        hr_status rc = hr_cursor_next(cursor, &record, err);
        if (!rc) rc = is_blank(runner, &record, spare, &blank, err);
        if (rc) return rc == HR_END ? HR_OK : rc;
        *blanks += blank;
        bytes += source->ops->stamp ? FILE_BYTES : 0;
        for (int slot = 0; slot < source->field_count; slot++)
            bytes += (double)runner->sample.values[slot].size;
        bool too_large = seen >= MEASURED_RECORDS &&
                         bytes / (double)seen * (double)source->count > MOST_SEARCHED_BYTES;
        if (too_large && !*blanks) return HR_OK;
        if (too_large)
            return unknown(err, "passes over blank records, and the source is too large to search",
                           runner->chain->binder.steps->label);
    }
}

/* Runs all records of the source through the chain's first step. */
static hr_status count_blanks(const hr_chain *chain, int64_t *blanks, hr_error *err)
{
    hr_sample_runner *runner = hr_sample_runner_create(chain);
    hr_block *spare = hr_block_create();
    hr_cursor cursor = {.source = chain->request.source};
    /* None of the step's outputs is wanted, so it may stop once it knows that a record has data. */
    bool wanted[HR_MAX_SLOTS] = {0};
    for (int slot = 0; slot < chain->binder.steps->first_output; slot++) wanted[slot] = true;
    hr_status rc = HR_OK;
    if (runner && spare) {
        runner->sample.wanted = wanted;
        runner->active[1] = -1;
        runner->recall_at = -1;
        runner->finish = hr_sample_runner_mark;
        rc = search(runner, &cursor, spare, blanks, err);
    } else {
        rc = hr_no_memory(err);
    }
    hr_cursor_close(&cursor);
    hr_block_release(spare);
    hr_sample_runner_free(runner);
    return rc;
}

/* The records of an epoch that give no sample. Where looking would cost a whole epoch or run the
 * user's code, none are expected. */
static hr_status count_dropped(const hr_selection *selection, const hr_chain *chain,
                               int64_t *dropped, hr_error *err)
{
    const hr_binder *binder = &chain->binder;
    *dropped = 0;
    if (chain->request.skips) return unknown(err, "on_error=skip may leave records out", "");
    const atomic_bool *has_empty_shard = chain->request.settings->has_empty_shard;
    if (has_empty_shard && *has_empty_shard)
        return unknown(err, "the split may or may not take the place of an empty shard", "");
    for (int i = 0; i < binder->step_count; i++)
        if (binder->steps[i].parser->filters)
            return unknown(err, "may leave samples out", binder->steps[i].label);
    if (!binder->step_count || !binder->steps->parser->drops_blanks) return HR_OK;
    if (chain->request.origin->network.io_pool) return HR_OK;
    const char *step = binder->steps->label;
    hr_status rc = count_blanks(chain, dropped, err);
    bool takes_all = !selection->mixture.count && !selection->indices.items &&
                     hr_selection_count(selection) == selection->source->count;
    if (rc || !*dropped || takes_all) return rc;
    return unknown(err, "passes over blank records, which an epoch may or may not take", step);
}

static hr_status count_epoch(const hr_reading_plan *plan, const hr_chain *chain, int64_t *batches,
                             hr_error *err)
{
    const hr_batching *batching = &plan->batching;
    int64_t records = hr_selection_count(&plan->selection);
    *batches = hr_most_batches(plan, chain);
    if (*batches < 0 && chain->request.trace_back)
        return unknown(err, "its sources are mixed as they are read", "");
    if (*batches < 0 && records < 0 && !regroups(batching, chain))
        return unknown(err, "its records are not counted; meta=true counts those of files", "");
    if (*batches < 0 && batching->sorting.has_groups)
        return unknown(err, "each shape of bucket_by has batches of its own", "");
    if (*batches < 0) return unknown(err, "a record is not one row", "");
    if (batching->steps || batching->by_position) return HR_OK;
    int64_t dropped;
    hr_status rc = count_dropped(&plan->selection, chain, &dropped, err);
    if (rc) return rc;
    /* A bucket is then cut from fewer samples than it has records. */
    if (dropped && batching->sorting.name)
        return unknown(err, "blank records may leave a short batch in any bucket", "");
    *batches = batches_of(batching, records - dropped);
    return HR_OK;
}

hr_status hr_count_batches(const hr_reading_plan *plan, const hr_chain *chain, int64_t *batches,
                           hr_error *err)
{
    int64_t epochs = plan->batching.epochs;
    if (epochs == HR_FOREVER) return hr_fail(err, HR_EINVAL, "with epochs=forever, it has no end");
    hr_status rc = count_epoch(plan, chain, batches, err);
    if (!rc && __builtin_mul_overflow(*batches, epochs, batches))
        return hr_fail(err, HR_EINVAL, "its batches are too many to count");
    return rc;
}

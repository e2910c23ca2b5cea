#include "pipeline/plan/plan.h"

#include "pipeline/chain/measuring.h"
#include "pipeline/open/identity.h"
#include "pipeline/options/indices.h"
#include "pipeline/plan/packing.h"
#include "pipeline/plan/sharding.h"
#include "pipeline/plan/virtual_ranks.h"

/* An endless mixture is given up after so many useless draws in a row, and so many more for each of
 * its records: by then, a single good record would have come. */
#define LEAST_IDLE_DRAWS 65536
#define IDLE_DRAWS_PER_RECORD 32

static bool is_meta_column(const hr_chain *chain, int column)
{
    int slot = chain->binder.live[column];
    return slot == chain->index_slot || slot == chain->key_slot;
}

static hr_status find_length_column(const char *name, const hr_chain *chain, int *column,
                                    hr_error *err)
{
    int slot = -1, found = 0;
    hr_status rc = name ? hr_binder_find(&chain->binder, name, &slot, err) : HR_OK;
    if (rc) {
        hr_error_prefix(err, "bucket_by");
        return rc;
    }
    for (int c = 0; c < chain->layout.count; c++) {
        bool meant = name ? chain->binder.live[c] == slot : !is_meta_column(chain, c);
        if (!meant || !chain->layout.types[c].field.lod_levels) continue;
        *column = c;
        found++;
    }
    if (found == 1) return HR_OK;
    if (name)
        return hr_fail(err, HR_EINVAL, "bucket_by: '%s' is neither ragged nor one number", name);
    return hr_fail(err, HR_EINVAL, "batch_tokens: %s",
                   found ? "several fields are ragged, so name one with bucket_by"
                         : "no field is ragged");
}

/* Where nothing fixes the number of steps, ranks can agree on it only by sorting all records. */
static bool sorts_for_all_ranks(const hr_reader_options *options, const hr_chain *chain)
{
    return chain->measuring && options->world_size && !options->steps_per_epoch && !options->refill;
}

static hr_status plan_sorting(const hr_reader_options *options, const hr_chain *chain,
                              hr_batching *batching, hr_error *err)
{
    const hr_measurer *measurer = &chain->measuring->measurer;
    bool counts_time = options->batch_seconds != 0;
    double tokens_per_unit = counts_time ? HR_TICKS_PER_SECOND : measurer->tokens_per_unit;
    if (options->batch_tokens && !tokens_per_unit)
        return hr_fail(err, HR_EINVAL, "batch_tokens counts lengths, and bucket_by=%s is none",
                       measurer->name);
    batching->sorting =
        (hr_sorting){.name = hr_texts_fingerprint((hr_strings){&measurer->name, 1}) | 1,
                     .ranks = sorts_for_all_ranks(options, chain) ? options->world_size : 1,
                     .has_groups = measurer->group != NULL,
                     .counts_time = counts_time,
                     .tokens_per_unit = tokens_per_unit};
    int64_t size = options->batch_tokens ? options->batch_size : hr_global_batch_size(batching);
    batching->bucket_size = (options->bucket_size + size - 1) / size * size;
    return HR_OK;
}

static hr_status find_filler(hr_chain *chain, hr_rows *filler, hr_error *err)
{
    if (!hr_rows_init(filler, &chain->layout, NULL)) return hr_no_memory(err);
    hr_status rc = hr_chain_first_row(chain, filler, err);
    return rc == HR_END ? hr_fail(err, HR_EDATA, "there is no sample to share out") : rc;
}

/* An epoch gets as many draws as it will use, where that is known, so that the next goes on after
 * them. */
static int64_t draws_per_epoch(const hr_reader_options *options, const hr_selection *whole,
                               bool emits)
{
    int64_t global_batch = options->batch_size * HR_MAX(options->world_size, 1);
    int64_t draws = whole->mixture.records, used;
    bool is_known =
        options->steps_per_epoch && !emits && !options->batch_tokens && !options->pack_length;
    if (is_known && !__builtin_mul_overflow(options->steps_per_epoch, global_batch, &used))
        draws = used;
    return HR_MIN(draws, whole->limit);
}

static hr_selection own_selection(const hr_resolved_options *resolved, const hr_origin *origin,
                                  const hr_selection *whole, const hr_sharding *sharding,
                                  bool emits)
{
    const hr_reader_options *options = &resolved->values;
    hr_selection own = *whole;
    if (whole->mixture.count) own.mixture.records = draws_per_epoch(options, whole, emits);
    /* A mixture never runs out, so it fills its steps with draws, where the rows are not known. */
    own.mixture.endless = whole->mixture.count && options->steps_per_epoch &&
                          !sharding->by_position && !whole->given_limit && !options->compat_level;
    own.shard = sharding->shard;
    own.limit = sharding->limit;
    own.fetch_ahead_bytes = origin->network.fetch_ahead_bytes;
    if (options->virtual_ranks) hr_virtual_select(resolved, &own);
    return own;
}

static hr_status make_first(hr_reading_plan *plan, const hr_resolved_options *options,
                            const hr_origin *origin, const hr_selection *whole, hr_chain *chain,
                            hr_error *err)
{
    const hr_reader_options *values = &options->values;
    bool fills_up = values->world_size || values->steps_per_epoch;
    int length_column = 0;
    hr_sharding sharding;
    hr_status rc = HR_OK;
    if (values->batch_seconds != 0 && chain->request.trace_back)
        return hr_fail(err, HR_EINVAL,
                       "batch_seconds sorts records before they are parsed, so it goes with "
                       "neither source_chains, source_formats nor weights_by");
    if (values->batch_seconds != 0 && !chain->measuring)
        return hr_fail(err, HR_EINVAL,
                       "batch_seconds needs a number field '" HR_DURATION
                       "', or a step that reads the " HR_DURATION " from headers");
    if (values->bucket_size && !chain->measuring)
        rc = find_length_column(values->bucket_by, chain, &length_column, err);
    if (!rc && values->virtual_ranks) rc = hr_virtual_check(options, whole->source, err);
    if (!rc && fills_up) rc = find_filler(chain, &plan->filler, err);
    if (sorts_for_all_ranks(values, chain))
        sharding = (hr_sharding){.limit = whole->limit,
                                 .rank = values->rank,
                                 .stride = 1,
                                 .last_batch = options->last_batch};
    else if (!rc)
        rc = hr_sharding_choose(options, whole, chain->emits, origin, &sharding, err);
    if (rc) return rc;
    int64_t size = values->batch_size;
    plan->selection = own_selection(options, origin, whole, &sharding, chain->emits);
    if (values->virtual_ranks && hr_virtual_share_streams(options, &plan->selection, err))
        return HR_ENOMEM;
    chain->selection = &plan->selection;
    plan->shortens = sharding.shortens;
    plan->takes_indices = options->indices.items && !options->indices.count;
    plan->batching =
        (hr_batching){.batch_size = size,
                      .last_batch = sharding.last_batch,
                      .epochs = values->epochs,
                      .seed = values->seed,
                      .rank = sharding.rank,
                      .stride = sharding.stride,
                      .by_position = sharding.by_position,
                      .last_step = sharding.last_step,
                      .refills = values->refill,
                      .valid_column = chain->valid_slot < 0 ? -1 : chain->layout.count - 1,
                      .filler = fills_up ? &plan->filler : NULL,
                      .steps = sharding.steps,
                      .cuts_epochs = values->steps_per_epoch > 0,
                      .spans_epochs = values->refill && !values->steps_per_epoch,
                      .max_errors = values->max_errors,
                      .length_column = length_column,
                      .bucket_size = (values->bucket_size + size - 1) / size * size,
                      .batch_tokens = values->batch_tokens,
                      .shuffle_batches = values->shuffle};
    if (plan->selection.mixture.endless) {
        plan->batching.most_idle_records =
            LEAST_IDLE_DRAWS + IDLE_DRAWS_PER_RECORD * whole->mixture.records;
        /* The first lap may be all that the epoch uses, and then none of its draws is left out. */
        if (values->bucket_size) plan->batching.bucket_end = hr_selection_count(&plan->selection);
    }
    if (chain->measuring) return plan_sorting(values, chain, &plan->batching, err);
    return values->pack_length ? hr_plan_packing(options, chain, &plan->batching, err) : HR_OK;
}

static hr_status make_like(hr_reading_plan *plan, const hr_reading_plan *first,
                           const hr_resolved_options *options, const hr_origin *origin,
                           const hr_selection *whole, const hr_chain *chain, hr_error *err)
{
    hr_sharding sharding;
    hr_status rc = hr_sharding_choose(options, whole, chain->emits, origin, &sharding, err);
    if (rc) return rc;
    plan->borrows = true;
    plan->selection = own_selection(options, origin, whole, &sharding, chain->emits);
    plan->selection.shared_streams = first->selection.shared_streams;
    plan->batching = first->batching;
    plan->batching.rank = sharding.rank;
    plan->batching.last_step = sharding.last_step;
    return HR_OK;
}

hr_status hr_reading_plan_make(hr_reading_plan *plan, const hr_reading_plan *first,
                               const hr_resolved_options *options, const hr_origin *origin,
                               const hr_selection *whole, hr_chain *chain, hr_error *err)
{
    if (plan == first) return make_first(plan, options, origin, whole, chain, err);
    return make_like(plan, first, options, origin, whole, chain, err);
}

hr_status hr_reading_plan_set_indices(hr_reading_plan *plan, const int64_t *indices, size_t count,
                                      hr_notes *notes, hr_error *err)
{
    hr_arena arena = {0};
    hr_index_list list;
    hr_status rc = hr_indices_copy(indices, count, &arena, &list, err);
    if (!rc) rc = hr_index_list_check(&list, plan->selection.source->count, err);
    if (rc) {
        hr_arena_free(&arena);
        hr_error_prefix(err, "indices");
        return rc;
    }
    hr_arena_free(&plan->drawn);
    plan->drawn = arena;
    plan->selection.indices = list;
    /* Ranks that shorten a computed order all have the whole of it. */
    hr_batching *batching = &plan->batching;
    hr_shard shard = {.rank = batching->rank, .ranks = batching->stride};
    if (plan->shortens)
        batching->last_step =
            hr_last_step(hr_selection_count(&plan->selection), batching->batch_size, shard, notes);
    return HR_OK;
}

void hr_reading_plan_free(hr_reading_plan *plan)
{
    hr_arena_free(&plan->drawn);
    hr_rows_free(&plan->filler);
    if (!plan->borrows) hr_shared_streams_free(plan->selection.shared_streams);
}

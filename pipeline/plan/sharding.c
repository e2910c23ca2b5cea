#include "pipeline/plan/sharding.h"

#include "pipeline/plan/virtual_ranks.h"

#include <inttypes.h>

/* What keeps a position of the order from being one row of a batch, or NULL. */
static const char *regrouped_by(const hr_reader_options *options, bool emits)
{
    if (options->pack_length) return "pack_length";
    if (options->batch_tokens) return "batch_tokens";
    if (options->bucket_size) return "bucket_by";
    return emits ? "a chain that makes several samples of a record" : NULL;
}

/* Frozen: this decides which records each rank gets. */
static hr_shard_kind choose_kind(const hr_reader_options *options, const hr_selection *whole,
                                 bool by_position)
{
    const hr_source *source = whole->source;
    if (options->virtual_ranks) return hr_virtual_shard_kind(options, whole, by_position);
    if (options->world_size == 1) return HR_SHARD_NONE;
    if (hr_is_computed(whole)) return by_position ? HR_SHARD_NONE : HR_SHARD_POSITIONS;
    if (source->access == HR_BLOCKS && !hr_takes_subset(whole) && (whole->shuffle || !by_position))
        return HR_SHARD_RANGE;
    if (source->access == HR_STREAMS && options->steps_per_epoch &&
        source->parts >= options->world_size)
        return HR_SHARD_FILES;
    return by_position ? HR_SHARD_NONE : HR_SHARD_RECORDS;
}

/* For a rank with an order of its own. The source is counted if that is a range. */
static hr_sharding own_order(const hr_resolved_options *options, const hr_selection *whole,
                             hr_shard_kind kind, bool by_position)
{
    const hr_reader_options *values = &options->values;
    int64_t records = whole->limit, steps = values->steps_per_epoch;
    /* Ranges differ by one record at most, so a rank lacks one batch at most. */
    if (kind == HR_SHARD_RANGE && !steps && by_position) {
        int64_t global_batch = values->batch_size * values->world_size;
        records = HR_MIN(whole->source->count, records);
        if (options->last_batch == HR_LAST_DROP) records -= records % global_batch;
        steps = records / global_batch + (records % global_batch > 0);
    }
    bool pads = options->last_batch == HR_LAST_KEEP && !values->bucket_size && !values->pack_length;
    return (hr_sharding){.shard = {.by = kind, .rank = values->rank, .ranks = values->world_size},
                         .limit = records < INT64_MAX
                                      ? hr_dealt(records, values->rank, values->world_size)
                                      : records,
                         .stride = 1,
                         .by_position = by_position,
                         .steps = steps,
                         .last_batch = pads ? HR_LAST_PAD : options->last_batch};
}

static hr_sharding whole_order(const hr_resolved_options *options, const hr_selection *whole)
{
    const hr_reader_options *values = &options->values;
    return (hr_sharding){.limit = whole->limit,
                         .rank = values->rank,
                         .stride = HR_MAX(values->world_size, 1),
                         .by_position = values->world_size > 0,
                         .steps = values->steps_per_epoch,
                         .last_batch = options->last_batch};
}

/* For last_batch=short. Where the last step would have fewer records than there are ranks, it gets
 * each rank's last record instead, and the step before it is smaller. Frozen: streams depend on it.
 */
int64_t hr_last_step(int64_t records, int64_t batch_size, hr_shard shard, hr_notes *notes)
{
    int64_t ranks = shard.ranks, rest = records % (batch_size * ranks);
    if (!rest || rest >= ranks) return 0;
    if (records > ranks && batch_size > 1)
        return shard.by ? hr_dealt(records, shard.rank, ranks) - 1 : records - ranks;
    hr_note(notes,
            "with last_batch=short, the last step has records for only %" PRId64 " of the %" PRId64
            " ranks, and the others get a batch of no rows; "
            "last_batch=pad gives them padding instead",
            rest, ranks);
    return 0;
}

static hr_status share_last_step(const hr_reader_options *options, const hr_selection *whole,
                                 const hr_origin *origin, hr_sharding *sharding, hr_error *err)
{
    hr_status rc = hr_source_count(whole->source, origin->pool, err);
    if (rc) {
        hr_error_prefix(err,
                        "last_batch=short counts the records, unless steps_per_epoch is given");
        return rc;
    }
    hr_shard shard = {
        .by = sharding->shard.by, .rank = options->rank, .ranks = options->world_size};
    sharding->shortens = true;
    sharding->last_step = hr_last_step(hr_selection_count(whole), options->batch_size, shard,
                                       origin->plan.settings->notes);
    return HR_OK;
}

hr_status hr_sharding_choose(const hr_resolved_options *options, const hr_selection *whole,
                             bool emits, const hr_origin *origin, hr_sharding *sharding,
                             hr_error *err)
{
    const hr_reader_options *values = &options->values;
    const char *cause = regrouped_by(values, emits);
    if (cause && !values->steps_per_epoch && !values->refill && values->world_size > 1)
        return hr_fail(err, HR_EINVAL,
                       "with %s, the number of batches cannot be known in advance; give "
                       "steps_per_epoch%s, so that all ranks take equal steps%s",
                       cause, values->virtual_ranks ? " or epochs=forever" : "",
                       options->pack && !values->virtual_ranks
                           ? "; or give epochs=forever and refill, which need no count, and end "
                             "the loop yourself"
                           : "");
    bool by_position = !cause && !values->refill;
    hr_shard_kind kind =
        values->world_size ? choose_kind(values, whole, by_position) : HR_SHARD_NONE;
    hr_status rc =
        kind == HR_SHARD_RANGE ? hr_source_count(whole->source, origin->pool, err) : HR_OK;
    if (rc) return rc;
    bool has_whole_order = !values->world_size || (by_position && kind == HR_SHARD_NONE);
    *sharding = has_whole_order ? whole_order(options, whole)
                                : own_order(options, whole, kind, by_position);
    bool shortens = options->last_batch == HR_LAST_SHORT && values->world_size > 1 && by_position &&
                    !values->steps_per_epoch;
    return shortens ? share_last_step(values, whole, origin, sharding, err) : HR_OK;
}

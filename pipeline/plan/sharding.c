#include "pipeline/plan/sharding.h"

/* `by_step`: each position of the order has its row in a step. */
static hr_shard_kind choose(const hr_selection *selection, const hr_batching *batching,
                            bool by_step)
{
    const hr_source *source = selection->source;
    if (batching->world_size == 1) return HR_SHARD_NONE;
    if (hr_is_computed(selection)) return by_step ? HR_SHARD_NONE : HR_SHARD_POSITIONS;
    if (source->access == HR_BLOCKS && !selection->split.given && (selection->shuffle || !by_step))
        return HR_SHARD_RANGE;
    if (source->access == HR_STREAMS && batching->steps && source->parts >= batching->world_size)
        return HR_SHARD_FILES;
    return by_step ? HR_SHARD_NONE : HR_SHARD_RECORDS;
}

/* Ranges differ by one record at most, so a rank lacks one batch at most. */
static void count_steps(hr_selection *selection, hr_batching *batching)
{
    int64_t records = HR_MIN(selection->source->count, selection->limit);
    int64_t step = hr_global_batch_size(batching);
    if (batching->last_batch == HR_LAST_DROP) records -= records % step;
    selection->limit = records;
    batching->steps = records / step + (records % step > 0);
}

hr_status hr_share_out(hr_selection *selection, hr_batching *batching, bool emits, hr_pool *pool,
                       hr_error *err)
{
    if (!batching->world_size) return HR_OK;
    bool regroups = batching->bucket_size || batching->pack_length, by_step = !regroups && !emits;
    if (!by_step && !batching->steps && batching->world_size > 1)
        return hr_fail(err, HR_EINVAL,
                       "with %s, the number of batches cannot be known in advance; give "
                       "steps_per_epoch, so that all ranks take equal steps",
                       batching->pack_length    ? "pack_length"
                       : batching->batch_tokens ? "batch_tokens"
                       : regroups               ? "bucket_by"
                                                : "a chain that makes several samples of a record");
    hr_shard shard = {choose(selection, batching, by_step), batching->rank, batching->world_size};
    if (by_step && !shard.by) return HR_OK;
    if (shard.by == HR_SHARD_RANGE) {
        hr_status rc = hr_source_count(selection->source, pool, err);
        if (rc) return rc;
        if (!batching->steps) count_steps(selection, batching);
    }
    selection->shard = shard;
    if (selection->limit < INT64_MAX)
        selection->limit = hr_dealt(selection->limit, shard.rank, shard.ranks);
    /* To the batcher, this rank's order is all there is. */
    batching->rank = 0;
    batching->world_size = by_step;
    if (!regroups && batching->last_batch == HR_LAST_KEEP) batching->last_batch = HR_LAST_PAD;
    return HR_OK;
}

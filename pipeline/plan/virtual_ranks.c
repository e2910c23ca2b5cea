#include "pipeline/plan/virtual_ranks.h"

#include <inttypes.h>

/* Frozen, all four. With so many blocks for each rank, equal numbers of them are shares that are
 * equal enough, and the records need not be counted. */
#define FEWEST_OWN_BLOCKS 16
/* A group of ranks gets so many streams at least, lest one that has short ones be epochs ahead. */
#define FEWEST_OWN_STREAMS 8
/* By default, all windows together are as large as so many of a lone reader. A global batch draws
 * from all of them. But none is smaller than such a part of that reader's. */
#define WHOLE_WINDOWS 4
#define SMALLEST_WINDOW_PART 16

/* For blocks that wait for the slower ranks. Under a limit, it is still enough for the two windows
 * by which one rank may lead. Those blocks take no more memory for being kept. */
#define KEPT_BYTES ((int64_t)256 << 20)
#define LEAST_KEPT_BYTES ((int64_t)4 << 20)

hr_status hr_virtual_check(const hr_resolved_options *options, const hr_source *source,
                           hr_error *err)
{
    const hr_reader_options *values = &options->values;
    if (values->refill && !values->steps_per_epoch && values->limit < values->virtual_ranks)
        return hr_fail(err, HR_EINVAL,
                       "limit (%" PRId64 ") leaves some of the %" PRId64
                       " virtual_ranks no record, so epochs=forever would hang",
                       values->limit, values->virtual_ranks);
    if (options->indices.items && !options->indices.count)
        return hr_fail(err, HR_EINVAL,
                       "virtual_ranks does not go with a sampler; give its records as indices");
    if (!options->supplied.format || source->access != HR_STREAMS) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "virtual_ranks must go back to each rank's position, but %s are read in order; "
                   "write the data to files",
                   options->supplied.format->supply->examples);
}

/* Frozen: this decides which records each rank gets. */
hr_shard_kind hr_virtual_shard_kind(const hr_reader_options *options, const hr_selection *whole,
                                    bool by_position)
{
    const hr_source *source = whole->source;
    if (options->world_size == 1) return HR_SHARD_NONE;
    if (hr_is_computed(whole)) return by_position ? HR_SHARD_NONE : HR_SHARD_POSITIONS;
    /* Without these two, only the whole order tells a rank when the others end. */
    if (source->access == HR_STREAMS)
        return options->steps_per_epoch || options->refill ? HR_SHARD_GROUPS : HR_SHARD_NONE;
    if (source->access == HR_BLOCKS) {
        if (!by_position && source->parts >= FEWEST_OWN_BLOCKS * options->world_size)
            return HR_SHARD_PARTS;
        if (!hr_takes_subset(whole)) return HR_SHARD_RANGE;
    }
    return by_position ? HR_SHARD_NONE : HR_SHARD_RECORDS;
}

static int64_t count_groups(int64_t streams, int64_t ranks)
{
    int64_t groups = HR_MIN(HR_MAX(streams / FEWEST_OWN_STREAMS, 1), ranks);
    while (ranks % groups) groups--;
    return groups;
}

/* Frozen. What does not come out even goes to other ranks in each epoch, as if the dealing went on.
 * So even a source of fewer records than ranks feeds them all. */
static int64_t rotation_of(const hr_selection *own)
{
    int64_t dealt = own->shard.by == HR_SHARD_PARTS ? own->source->parts : hr_selection_total(own);
    bool is_counted = own->shard.by != HR_SHARD_GROUPS && own->shard.by != HR_SHARD_RECORDS;
    return is_counted ? HR_MAX(dealt % own->shard.ranks, 1) : 1;
}

/* Of the ranks of this process, those that are in the same group of so many as this one. */
static int64_t count_sharers(const hr_resolved_options *options, int64_t group_size)
{
    int64_t rank = options->values.rank, count = options->ranks_per_process;
    int64_t process = rank - rank % count, group = rank - rank % group_size;
    return HR_MIN(process + count, group + group_size) - HR_MAX(process, group);
}

void hr_virtual_select(const hr_resolved_options *options, hr_selection *own)
{
    int64_t ranks = options->values.world_size, windows = ranks;
    hr_shard *shard = &own->shard;
    own->ranks_per_process = options->ranks_per_process;
    own->fetch_ahead_bytes = hr_dealt(own->fetch_ahead_bytes, 0, options->ranks_per_process);
    if (own->source->access == HR_STREAMS) {
        /* The windows of a group hold the same blocks. */
        windows = shard->by ? count_groups(own->source->parts, ranks) : 1;
        shard->groups = windows;
        shard->by_size = options->deals_by_size;
        own->stream_sharers = count_sharers(options, ranks / windows);
    }
    /* Ranks that keep step must keep their shares, from which the steps follow. */
    if (shard->by && options->values.refill && !options->values.steps_per_epoch)
        shard->rotation = rotation_of(own);
    if (!options->has_buffer_bytes)
        own->buffer_bytes /= HR_MIN(HR_MAX(windows / WHOLE_WINDOWS, 1), SMALLEST_WINDOW_PART);
}

hr_status hr_virtual_share_streams(const hr_resolved_options *options, hr_selection *first,
                                   hr_error *err)
{
    if (first->source->access != HR_STREAMS) return HR_OK;
    hr_budget *budget = options->settings->budget;
    int64_t memory =
        options->ranks_per_process > 1 ? hr_budget_take(budget, HR_BUDGET_SOURCE, KEPT_BYTES) : 0;
    int64_t window = first->shuffle ? HR_MIN(first->buffer_bytes, KEPT_BYTES) : 0;
    first->shared_streams =
        hr_shared_streams_create(first, HR_MAX(memory, 2 * window + LEAST_KEPT_BYTES),
                                 budget->limit ? &hr_frugal_allocator : NULL);
    return first->shared_streams ? HR_OK : hr_no_memory(err);
}

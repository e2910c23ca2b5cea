#include "pipeline/ranks/group.h"

#include "core/base/clock.h"
#include "pipeline/ranks/history.h"

/* Beyond twice the lead, which a restored state may have to outlast: the consumer's position, the
 * one before it, and a few that are restored in a row. */
#define SPARE_ENTRIES 8
/* Beyond the lead: the consumer's, one that is being filled, and two that uploads hand back. */
#define SPARE_BATCHES 4

struct hr_rank_group {
    hr_rank_group_options options;
    int64_t width; /* of a rank's position */
    hr_history *history;
    hr_position *list; /* for those who work beside the stage */
    _Atomic int64_t joining;
    hr_batch_pool *batch_pool; /* NULL for one rank */
    hr_joined_batches *ahead;  /* NULL unless several ranks pack */

    /* The stage's own. */
    hr_position position;
    hr_position *positions; /* room for those of all ranks */
    bool is_running;
    /* Of the step under way, which may take several calls. */
    _Atomic int64_t next;
    hr_host_batch **taken; /* by rank; NULL where that has ended */
    hr_stage_counts counts;
};

static int64_t list_length(const hr_rank_group *group)
{
    return group->options.count * group->width;
}

/* A rank is up to `prefetch` batches ahead of the one that it has given for the step under way. */
static int64_t count_ahead(const hr_rank_group *group)
{
    return group->options.prefetch + 1;
}

static void number_batches(hr_rank_group *group, int64_t next)
{
    for (int64_t i = 0; i < group->options.count; i++)
        hr_engine_collate_into(group->options.ranks[i].engine, group->ahead, i, next);
}

/* False when out of memory. */
static bool prepare_joining(hr_rank_group *group)
{
    const hr_rank_group_options *options = &group->options;
    const hr_batching *batching = &options->ranks->plan.batching;
    bool packs = batching->pack_length != 0;
    group->batch_pool =
        hr_batch_pool_create(hr_engine_layout(options->ranks->engine),
                             packs ? options->count * batching->batch_size : 0, options->allocator);
    if (!group->batch_pool) return false;
    hr_batch_pool_keep(group->batch_pool,
                       options->lead + SPARE_BATCHES + (packs ? options->prefetch : 0), 0);
    if (!packs) return true;
    group->ahead =
        hr_joined_batches_create(group->batch_pool, count_ahead(group), batching->batch_size);
    if (group->ahead) number_batches(group, 0);
    return group->ahead != NULL;
}

hr_rank_group *hr_rank_group_create(const hr_rank_group_options *options)
{
    hr_rank_group *group = hr_calloc(1, sizeof *group);
    if (!group) return NULL;
    group->options = *options;
    group->width = hr_rank_reader_width(options->ranks);
    group->history = hr_history_create(2 * options->lead + SPARE_ENTRIES, list_length(group));
    group->list = hr_calloc((size_t)list_length(group), sizeof *group->list);
    group->positions = hr_calloc((size_t)list_length(group), sizeof *group->positions);
    group->taken = hr_calloc((size_t)options->count, sizeof(hr_host_batch *));
    if (group->history && group->list && group->positions && group->taken &&
        (options->count == 1 || prepare_joining(group)))
        return group;
    hr_rank_group_free(group);
    return NULL;
}

static void clear_step(hr_rank_group *group)
{
    for (int64_t i = 0; i < group->next; i++) hr_host_batch_release(group->taken[i]);
    group->next = 0;
    group->counts = (hr_stage_counts){0};
}

void hr_rank_group_free(hr_rank_group *group)
{
    if (!group) return;
    clear_step(group);
    hr_joined_batches_free(group->ahead);
    hr_batch_pool_close(group->batch_pool);
    hr_history_free(group->history);
    hr_free(group->list);
    hr_free(group->positions);
    hr_free(group->taken);
    hr_free(group);
}

/* Takes a batch, or the end, from each rank that has not given one yet. */
static hr_status gather(hr_rank_group *group, int64_t deadline, hr_stage_result *result,
                        hr_error *err)
{
    const hr_rank_reader *ranks = group->options.ranks;
    int64_t count = group->options.count;
    for (int64_t i = group->next; i < count; i++) {
        hr_engine_follow(ranks[i].engine, ranks[(i + count - 1) % count].engine);
        hr_stage_result own = {.on_skip = result->on_skip, .on_skip_data = result->on_skip_data};
        hr_status rc = hr_engine_next(ranks[i].engine, deadline, &own, err);
        result->counts.skipped += own.counts.skipped;
        result->counts.waited += own.counts.waited;
        group->counts.samples += own.counts.samples;
        group->counts.bytes += own.counts.bytes;
        if (rc != HR_OK && rc != HR_END) return rc;
        group->taken[i] = (hr_host_batch *)own.batch;
        atomic_store_explicit(&group->next, i + 1, memory_order_relaxed);
    }
    return HR_OK;
}

/* The one in which the ranks' fixed columns lie in place already, or else an empty one. */
static hr_host_batch *take_batch(hr_rank_group *group)
{
    hr_host_batch *lender = group->taken[0]->lender;
    int64_t full = group->options.ranks->plan.batching.batch_size;
    for (int64_t i = 0; lender && i < group->options.count; i++)
        if (group->taken[i]->lender != lender || group->taken[i]->rows.count != full) lender = NULL;
    if (!lender) return hr_batch_pool_take(group->batch_pool, HR_ANY_SEAT);
    /* An earlier attempt may have run out of memory. */
    hr_rows_truncate(&lender->rows, 0);
    return hr_host_batch_retain(lender);
}

/* It joins rows and not tensors, so whatever depends on a whole batch is made for the joined one.
 * NULL when out of memory. */
static hr_host_batch *join(hr_rank_group *group)
{
    int64_t count = group->options.count, rows = 0;
    if (count == 1) return hr_host_batch_retain(group->taken[0]);
    for (int64_t i = 0; i < count; i++) rows += group->taken[i]->rows.count;
    hr_host_batch *joined = take_batch(group);
    bool made = joined && hr_rows_reserve(&joined->rows, rows);
    for (int64_t i = 0; made && i < count; i++) {
        const hr_rows *from = &group->taken[i]->rows;
        made = hr_rows_append(&joined->rows, from, 0, from->count, HR_ALL_COLUMNS);
    }
    if (made) joined->rows.count = rows;
    made = made && hr_host_batch_set_tensors(joined, NULL);
    if (made) return joined;
    hr_host_batch_release(joined);
    return NULL;
}

static void save_position(hr_rank_group *group, bool has_ended)
{
    for (int64_t i = 0; i < group->options.count; i++)
        hr_rank_reader_save(&group->options.ranks[i], group->positions + i * group->width);
    hr_position *position = &group->position;
    if (!group->options.keeps_epoch && position->epoch != group->positions->epoch)
        *position = (hr_position){.epoch = group->positions->epoch};
    position->steps += !has_ended;
    position->history_id = hr_history_add(group->history, group->positions);
}

static hr_status next_step(hr_rank_group *group, int64_t deadline, hr_stage_result *result,
                           hr_error *err)
{
    for (int64_t i = 1; !group->is_running && i < group->options.count; i++)
        hr_engine_start(group->options.ranks[i].engine);
    group->is_running = true;
    hr_status rc = gather(group, deadline, result, err);
    if (rc) return rc;
    bool has_ended = !group->taken[0];
    for (int64_t i = 1; i < group->options.count; i++)
        if (has_ended != !group->taken[i])
            return hr_fail(err, HR_EINVAL, "the restored virtual ranks are not at the same step");
    if (!has_ended) {
        hr_host_batch *joined = join(group);
        if (!joined) return hr_no_memory(err);
        if (group->ahead) (void)hr_joined_batches_advance(group->ahead, 1);
        result->batch = &joined->batch;
        result->counts.batches++;
    }
    result->counts.samples += group->counts.samples;
    result->counts.bytes += group->counts.bytes;
    clear_step(group);
    save_position(group, has_ended);
    return has_ended ? HR_END : HR_OK;
}

hr_status hr_rank_group_next(hr_rank_group *group, int64_t deadline, hr_stage_result *result,
                             hr_error *err)
{
    if (group->options.count == 1) return next_step(group, deadline, result, err);
    int64_t start = hr_now(), waited_before = result->counts.waited;
    hr_status rc = next_step(group, deadline, result, err);
    int64_t worked = hr_now() - start - (result->counts.waited - waited_before);
    atomic_fetch_add_explicit(&group->joining, worked, memory_order_relaxed);
    return rc;
}

static hr_status expand(hr_rank_group *group, const hr_position *position, hr_position *list,
                        hr_error *err)
{
    if (position->history_id)
        return hr_history_get(group->history, position->history_id, list, err);
    for (int64_t i = 0; i < list_length(group); i++)
        list[i] = (hr_position){.epoch = i % group->width ? 0 : position->epoch};
    return HR_OK;
}

hr_status hr_rank_group_seek(hr_rank_group *group, const hr_position *position, hr_error *err)
{
    hr_status rc = expand(group, position, group->positions, err);
    if (rc) return rc;
    clear_step(group);
    for (int64_t i = 0; i < group->options.count; i++)
        hr_rank_reader_seek(&group->options.ranks[i], group->positions + i * group->width);
    /* Some ranks may have given a batch for the step, and some keep what they made ahead. Numbers
     * that none has used bring them in step again. */
    if (group->ahead)
        number_batches(group, hr_joined_batches_advance(group->ahead, count_ahead(group)));
    group->position = *position;
    group->is_running = false;
    return HR_OK;
}

hr_position hr_rank_group_position(const hr_rank_group *group)
{
    return group->position;
}

hr_position *hr_rank_group_list(hr_rank_group *group)
{
    return group->list;
}

hr_status hr_rank_group_recall(hr_rank_group *group, const hr_position *position, hr_error *err)
{
    return expand(group, position, group->list, err);
}

int64_t hr_rank_group_remember(hr_rank_group *group)
{
    return hr_history_add(group->history, group->list);
}

hr_rank_reader *hr_rank_group_awaited(hr_rank_group *group)
{
    return &group->options.ranks[group->next % group->options.count];
}

int64_t hr_rank_group_joining(const hr_rank_group *group)
{
    return atomic_load_explicit(&group->joining, memory_order_relaxed);
}

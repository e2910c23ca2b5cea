/* From a draft to a batch. This runs on many threads at once, beside the commits. */
#include "queues/batch/grouping.h"

bool hr_collate_rows(const hr_batcher *batcher, const hr_draft *draft)
{
    hr_rows *rows = &draft->host_batch->rows;
    hr_columns which = batcher->lends ? HR_VARYING_COLUMNS : HR_ALL_COLUMNS;
    for (size_t i = draft->first; i < draft->end; i++) {
        const hr_piece *piece = hr_draft_piece(draft, i);
        if (!hr_rows_append(rows, piece->rows, piece->first, piece->count, which)) return false;
    }
    return true;
}

/* Copies the rows to where they belong in a full batch. The other rows repeat a good one. */
static bool spread(const hr_batching *batching, const hr_draft *draft, hr_rows *to)
{
    const hr_rows *good = draft->rows ? &draft->host_batch->rows : batching->filler;
    hr_buf holes = draft->placement ? draft->placement->holes : (hr_buf){0};
    size_t hole = 0;
    to->count = batching->batch_tokens ? 1 : batching->batch_size;
    for (int64_t at = 0, row = 0; at < to->count; at++) {
        bool is_hole =
            hole < HR_BUF_COUNT(holes, int64_t) && HR_BUF_ITEMS(holes, int64_t)[hole] == at;
        bool valid = !is_hole && row < draft->rows && !draft->stands_in;
        if (!hr_rows_append(to, good, valid ? row : 0, 1, HR_ALL_COLUMNS)) return false;
        to->columns[batching->valid_column].values.rows.data[at] = valid;
        if (is_hole) hole++;
        if (valid) row++;
    }
    return true;
}

static bool pad_batch(const hr_batcher *batcher, hr_draft *draft, int seat)
{
    hr_host_batch *full = hr_batch_pool_take(batcher->batch_pool, seat);
    bool made = full && spread(batcher->batching, draft, &full->rows);
    hr_host_batch_release(draft->host_batch);
    draft->host_batch = full;
    return made;
}

static bool copy_rows(const hr_batcher *batcher, hr_draft *draft, int seat)
{
    /* Nothing but padding needs no batch to copy from. */
    if (draft->pads && !draft->rows) return true;
    if (!draft->host_batch) draft->host_batch = hr_batch_pool_take(batcher->batch_pool, seat);
    if (!draft->host_batch) return false;
    draft->host_batch->rows.count = draft->rows;
    return batcher->grouping->collate(batcher, draft);
}

bool hr_batcher_collate(const hr_batcher *batcher, hr_draft *draft, int seat)
{
    bool made = copy_rows(batcher, draft, seat);
    if (made && draft->pads) made = pad_batch(batcher, draft, seat);
    hr_draft_drop_pieces(draft);
    made = made && hr_host_batch_set_tensors(draft->host_batch, batcher->batching->filler);
    if (made && (batcher->varies || !batcher->lends)) hr_host_batch_weigh(draft->host_batch);
    return made;
}

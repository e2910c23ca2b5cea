/* For records that were sorted into batches before they were parsed. Each run lies within one
 * batch, and says whether it is the last. */
#include "queues/batch/grouping.h"

static const int64_t *shape_of(const hr_rows *rows, int column, int64_t row)
{
    return HR_BUF_ITEMS(rows->columns[column].loose, hr_loose_row)[row].shape;
}

hr_status hr_presorted_check_shapes(const hr_batcher *batcher, const hr_run *run, hr_error *err)
{
    const hr_rows *rows = hr_run_rows(run);
    const hr_piece *first = batcher->draft.rows ? hr_draft_piece(&batcher->draft, 0)
                                                : &(hr_piece){rows, 0, rows->count};
    for (int c = 0; rows->count && c < rows->layout->count; c++) {
        const hr_column_type *type = &rows->layout->types[c];
        if (type->kind != HR_COLUMN_LOOSE || type->padded) continue;
        const int64_t *model = shape_of(first->rows, c, first->first);
        int ragged = type->field.lod_levels > 0, rank = type->field.rank;
        for (int64_t row = 0; row < rows->count; row++) {
            const int64_t *shape = shape_of(rows, c, row);
            if (memcmp(shape + ragged, model + ragged, (size_t)(rank - ragged) * sizeof *shape) !=
                0)
                return hr_fail(err, HR_EDATA,
                               "bucket_by: '%s' has the shapes %s and %s in one batch, though they "
                               "are of one bucket; resize, crop or pad it",
                               type->field.name, hr_shape_text(model, rank).text,
                               hr_shape_text(shape, rank).text);
        }
    }
    return HR_OK;
}

static bool add(hr_batcher *batcher, const hr_segment *segment)
{
    if (!segment->count) return true;
    batcher->draft.rows += segment->count;
    return hr_batcher_add_piece(batcher, segment->run, segment->first, segment->count);
}

static bool deliver_stand_in(hr_batcher *batcher, const hr_run *run)
{
    hr_draft *draft = &batcher->draft;
    draft->rows = 1;
    draft->pads = draft->stands_in = true;
    return hr_batcher_add_piece(batcher, run, 0, 1) &&
           hr_batcher_deliver(batcher, draft, 0, batcher->reached);
}

bool hr_presorted_end_run(hr_batcher *batcher, const hr_run *run)
{
    if (!run->ends_batch) return true;
    const hr_batching *batching = batcher->batching;
    int64_t passes = batcher->reached.passes, rows = batcher->draft.rows;
    batcher->reached = run->start;
    batcher->reached.passes = passes;
    if (run->stands_in && hr_run_rows(run)->count) return deliver_stand_in(batcher, run);
    /* The other ranks may have rows in this batch, so it is a step for all. */
    if (!rows && batching->sorting.ranks == 1) return true;
    if (!rows && batching->last_batch != HR_LAST_SHORT) return hr_batcher_deliver_padded(batcher);
    return hr_batcher_deliver(batcher, &batcher->draft, rows, batcher->reached);
}

static bool flush(hr_batcher *batcher)
{
    (void)batcher;
    return true;
}

const hr_grouping hr_presorted = {add, flush, hr_batcher_deliver_padded, hr_collate_rows};

/* Documents laid end to end and cut into rows of one length. */
#include "queues/batch/packed_rows.h"

#include <inttypes.h>

/* ---- What both ways of packing share ---- */

bool hr_packing_deliver(hr_batcher *batcher, hr_position after)
{
    const hr_batching *batching = batcher->batching;
    hr_draft *draft = &batcher->draft;
    int64_t rows = draft->rows;
    batcher->packed.elements = draft->elements;
    batcher->packed.padding = rows * batching->pack_length - draft->elements;
    if (batching->last_batch == HR_LAST_PAD || !rows) draft->rows = batching->batch_size;
    return hr_batcher_deliver(batcher, draft, rows, after);
}

bool hr_packing_flush(hr_batcher *batcher)
{
    const hr_batching *batching = batcher->batching;
    int64_t rows = batcher->draft.rows;
    /* Without `pack`, a batch is also short if its last row is. */
    bool is_short = rows < batching->batch_size || !batching->pack;
    if (!rows || (is_short && batching->last_batch == HR_LAST_DROP)) return true;
    return hr_packing_deliver(batcher, batcher->reached);
}

bool hr_packing_fill_up(hr_batcher *batcher)
{
    hr_note(batcher->batching->padding_notes,
            "the data has run out after %" PRId64 " of the %" PRId64 " steps_per_epoch, so batches "
            "follow that are all padding, whose loss may be NaN; give fewer steps, or "
            "epochs=forever and refill in their place",
            batcher->steps, batcher->batching->steps);
    return hr_packing_deliver(batcher, batcher->reached);
}

/* ---- In order: where each batch begins and ends ---- */

static int64_t room_in_batch(const hr_batcher *batcher)
{
    const hr_batching *batching = batcher->batching;
    return batching->batch_size * batching->pack_length - batcher->draft.elements;
}

/* Neighbouring documents share a piece. `used` of this one's elements went to earlier batches. */
static bool place_document(hr_batcher *batcher, const hr_run *run, int64_t row, int64_t used)
{
    hr_draft *draft = &batcher->draft;
    hr_piece *last = draft->end ? hr_draft_piece(draft, draft->end - 1) : NULL;
    if (!last) draft->elements_before = used;
    if (!last || last->rows != hr_run_rows(run) || last->first + last->count != row)
        return hr_batcher_add_piece(batcher, run, row, 1);
    last->count++;
    return true;
}

static bool add_document(hr_batcher *batcher, const hr_segment *segment, int64_t row)
{
    const hr_batching *batching = batcher->batching;
    int64_t in_run = segment->first + row;
    int64_t length = hr_document_length(batching, hr_run_rows(segment->run), in_run);
    int64_t used = batcher->used;
    batcher->used = 0;
    batcher->idle_records = length ? 0 : batcher->idle_records + 1;
    while (used < length) {
        int64_t room = room_in_batch(batcher), count = HR_MIN(length - used, room);
        if (!place_document(batcher, segment->run, in_run, used)) return false;
        batcher->draft.elements += count;
        used += count;
        if (count < room) continue;
        hr_position after = hr_segment_position(segment, used == length ? row + 1 : row);
        after.used = used == length ? 0 : used;
        batcher->draft.rows = batching->batch_size;
        if (!hr_packing_deliver(batcher, after)) return false;
    }
    return true;
}

static bool add(hr_batcher *batcher, const hr_segment *segment)
{
    for (int64_t row = 0; row < segment->count && !hr_batcher_has_given_up(batcher); row++)
        if (!add_document(batcher, segment, row)) return false;
    return true;
}

static bool flush(hr_batcher *batcher)
{
    int64_t length = batcher->batching->pack_length;
    batcher->draft.rows = (batcher->draft.elements + length - 1) / length;
    return hr_packing_flush(batcher);
}

/* ---- Collating ---- */

/* A document is a new segment in each row that it reaches. */
static bool write_document(hr_row_writer *writer, const hr_rows *run, int64_t row, int64_t start,
                           int64_t end)
{
    while (start < end) {
        int64_t room = writer->batching->pack_length - writer->used;
        int64_t count = HR_MIN(end - start, room);
        if (!hr_row_writer_add(writer, run, row, start, count)) return false;
        if (count == room && !hr_row_writer_end_row(writer)) return false;
        start += count;
    }
    return true;
}

static bool collate(const hr_batcher *batcher, const hr_draft *draft)
{
    hr_row_writer writer = {.batching = batcher->batching, .rows = &draft->host_batch->rows};
    if (!hr_rows_reserve(writer.rows, draft->rows)) return false;
    int64_t start = draft->elements_before, left = draft->elements;
    for (size_t i = draft->first; i < draft->end; i++) {
        const hr_piece *piece = hr_draft_piece(draft, i);
        for (int64_t row = piece->first; row < piece->first + piece->count; row++, start = 0) {
            int64_t length = hr_document_length(batcher->batching, piece->rows, row);
            int64_t count = HR_MIN(length - start, left);
            if (!write_document(&writer, piece->rows, row, start, start + count)) return false;
            left -= count;
        }
    }
    return hr_row_writer_finish(&writer);
}

const hr_grouping hr_packing = {add, flush, hr_packing_fill_up, collate};

/* Whole documents, fitted into rows of one length. A window of documents is gathered and fitted,
 * and its rows are handed over in the order of their longest documents, which is that of no length.
 * Batches run on across windows, so the rows do not depend on the batch size. */
#include "queues/batch/packed_rows.h"

#include <inttypes.h>

/* Where an item of the window's bins lies. */
typedef struct document_part {
    const hr_rows *run;
    uint32_t row;
    uint32_t rows_before; /* that the same document has filled */
} document_part;

/* ---- In order: which documents share a row ---- */

static bool add_row(hr_batcher *batcher, uint32_t first_item)
{
    hr_draft *draft = &batcher->draft;
    hr_placement *window = batcher->window.placement;
    if (!hr_draft_keep_window(draft, batcher->placements, window)) return false;
    hr_placement *own = draft->placement;
    hr_pick row = {(uint32_t)HR_BUF_COUNT(own->windows, hr_placement *) - 1, first_item};
    draft->elements += HR_BUF_ITEMS(window->items, hr_bin_item)[first_item].filled;
    draft->rows++;
    return hr_buf_append(&own->picks, &row, sizeof row);
}

static bool empty_window(hr_batcher *batcher, hr_position end)
{
    hr_placement *window = batcher->window.placement;
    hr_bin_item *items = HR_BUF_ITEMS(window->items, hr_bin_item);
    int64_t rows =
        hr_pack_bins(&batcher->bin_packer, items, HR_BUF_COUNT(window->items, hr_bin_item),
                     batcher->batching->pack_length);
    if (rows < 0) return false;
    /* Until its last row is out, a position is the window's start and the rows used. */
    hr_position after = batcher->window_start;
    for (uint32_t i = 0; after.used < rows; i++) {
        if (!items[i].filled) continue;
        after.used++;
        if (after.used <= batcher->used) continue;
        if (!add_row(batcher, i)) return false;
        if (batcher->draft.rows == batcher->batching->batch_size &&
            !hr_packing_deliver(batcher, after.used == rows ? end : after))
            return false;
    }
    batcher->used = 0;
    hr_draft_discard(&batcher->window);
    return true;
}

/* How much of a document is packed. */
static int64_t kept_length(hr_batcher *batcher, int64_t length)
{
    const hr_batching *batching = batcher->batching;
    if (length <= batching->pack_length) return length;
    if (!batcher->packed.overlong++)
        hr_note(batching->overlong_notes,
                "a document of %" PRId64 " elements is longer than a row of %" PRId64
                ", so pack=whole splits it and its like over several rows; pack_overlong=split "
                "says that this is meant, and truncate, drop and fail are the other choices",
                length, batching->pack_length);
    if (batching->overlong == HR_OVERLONG_SPLIT) return length;
    return batching->overlong == HR_OVERLONG_TRUNCATE ? batching->pack_length : 0;
}

/* Frozen: a document that is split has full rows first, and the rest is like any other. */
static bool add_parts(hr_batcher *batcher, const hr_run *run, int64_t row, int64_t length)
{
    hr_placement *window = batcher->window.placement;
    int64_t most = batcher->batching->pack_length;
    if (!hr_placement_keep_run(window, run->parsed)) return false;
    for (uint32_t before = 0; length > 0; before++, length -= most) {
        hr_bin_item *item = hr_buf_extend(&window->items, sizeof *item);
        document_part *part = hr_buf_extend(&window->parts, sizeof *part);
        if (!item || !part) return false;
        item->length = (int32_t)HR_MIN(length, most);
        *part = (document_part){hr_run_rows(run), (uint32_t)row, before};
    }
    return true;
}

/* Frozen: a window ends with the document that gives it `pack_window` rows' worth of elements. What
 * is not packed counts too, since it takes memory, and time to read again. */
static bool add_document(hr_batcher *batcher, const hr_segment *segment, int64_t row)
{
    const hr_batching *batching = batcher->batching;
    hr_draft *window = &batcher->window;
    int64_t in_run = segment->first + row;
    int64_t length = hr_document_length(batching, hr_run_rows(segment->run), in_run);
    int64_t kept = kept_length(batcher, length);
    batcher->idle_records = kept ? 0 : batcher->idle_records + 1;
    if (!length) return true;
    if (!window->placement) {
        batcher->window_start = hr_segment_position(segment, row);
        batcher->window_start.used = 0;
        if (!hr_draft_place(window, batcher->windows)) return false;
    }
    if (kept && !add_parts(batcher, segment->run, in_run, kept)) return false;
    window->elements += length;
    return window->elements < batching->pack_window * batching->pack_length ||
           empty_window(batcher, hr_segment_position(segment, row + 1));
}

/* add_document() for the documents from `*row` that are neither empty nor too long, up to the one
 * that would end the window. This is most of the serial work, so it is one tight loop. */
static bool add_usual_documents(hr_batcher *batcher, const hr_segment *segment, int64_t *row)
{
    const hr_batching *batching = batcher->batching;
    const hr_rows *run = hr_run_rows(segment->run);
    hr_placement *window = batcher->window.placement;
    size_t most = (size_t)(segment->count - *row), count = 0;
    hr_bin_item *items = hr_buf_room(&window->items, most * sizeof *items);
    document_part *parts = hr_buf_room(&window->parts, most * sizeof *parts);
    if (!items || !parts) return false;
    int64_t first = segment->first + *row, longest = batching->pack_length;
    const int64_t *starts = hr_document_starts(batching, run) + first;
    int64_t end = starts[0] + batching->pack_window * longest - batcher->window.elements;
    for (; count < most; count++) {
        int64_t length = starts[count + 1] - starts[count];
        if (!length || length > longest || starts[count + 1] >= end) break;
        items[count].length = (int32_t)length;
        parts[count] = (document_part){run, (uint32_t)first + (uint32_t)count, 0};
    }
    if (!count) return true;
    window->items.size += count * sizeof *items;
    window->parts.size += count * sizeof *parts;
    batcher->window.elements += starts[count] - starts[0];
    batcher->idle_records = 0;
    *row += (int64_t)count;
    return hr_placement_keep_run(window, segment->run->parsed);
}

static bool add(hr_batcher *batcher, const hr_segment *segment)
{
    for (int64_t row = 0; row < segment->count && !hr_batcher_has_given_up(batcher); row++) {
        if (batcher->window.placement && !add_usual_documents(batcher, segment, &row)) return false;
        if (row < segment->count && !add_document(batcher, segment, row)) return false;
    }
    return true;
}

static bool flush(hr_batcher *batcher)
{
    if (batcher->window.placement && !empty_window(batcher, batcher->reached)) return false;
    return hr_packing_flush(batcher);
}

/* ---- Collating ---- */

static bool write_row(hr_row_writer *writer, const hr_placement *window, uint32_t first_item)
{
    const hr_bin_item *items = HR_BUF_ITEMS(window->items, hr_bin_item);
    for (uint32_t i = first_item; i != HR_NO_ITEM; i = items[i].next) {
        document_part part = HR_BUF_ITEMS(window->parts, document_part)[i];
        int64_t start = part.rows_before * writer->batching->pack_length;
        if (!hr_row_writer_add(writer, part.run, part.row, start, items[i].length)) return false;
    }
    return hr_row_writer_end_row(writer);
}

static bool collate(const hr_batcher *batcher, const hr_draft *draft)
{
    hr_row_writer writer = {.batching = batcher->batching, .rows = &draft->host_batch->rows};
    if (!hr_rows_reserve(writer.rows, draft->rows)) return false;
    const hr_placement *own = draft->placement;
    for (size_t i = 0; own && i < HR_BUF_COUNT(own->picks, hr_pick); i++) {
        hr_pick row = HR_BUF_ITEMS(own->picks, hr_pick)[i];
        if (!write_row(&writer, HR_BUF_ITEMS(own->windows, hr_placement *)[row.piece], row.row))
            return false;
    }
    return hr_row_writer_finish(&writer);
}

const hr_grouping hr_fitting = {add, flush, hr_packing_fill_up, collate};

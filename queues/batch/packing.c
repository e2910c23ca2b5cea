/* Documents laid end to end and cut into windows of one length. */
#include "queues/batch/grouping.h"

enum { TOKENS, SEGMENTS, POSITIONS, VALID };

hr_layout hr_packed_layout(const hr_layout *runs, int64_t length, hr_column_type *types)
{
    hr_field fields[HR_PACKED_COLUMNS] = {
        [TOKENS] = runs->types->field,
        [SEGMENTS] = {"_segments", HR_INT32, 1, {length}, 0},
        [POSITIONS] = {"_positions", HR_INT32, 1, {length}, 0},
        [VALID] = {"_valid", HR_BOOL, 0, {0}, 0},
    };
    fields[TOKENS].shape[0] = length;
    fields[TOKENS].lod_levels = 0;
    for (int c = 0; c < HR_PACKED_COLUMNS; c++) types[c] = hr_column_type_of(&fields[c], NULL);
    return (hr_layout){types, runs->count > 1 ? VALID + 1 : VALID};
}

static int64_t document_start(const hr_rows *rows, int64_t row)
{
    return hr_column_start(rows->columns, 1, row);
}

/* ---- In order: where each batch begins and ends ---- */

static int64_t room_in_batch(const hr_batcher *batcher)
{
    const hr_batching *batching = batcher->batching;
    return batching->batch_size * batching->pack_length - batcher->draft.elements;
}

static bool deliver(hr_batcher *batcher, hr_position after)
{
    hr_draft *draft = &batcher->draft;
    int64_t length = batcher->batching->pack_length;
    draft->rows = (draft->elements + length - 1) / length;
    return hr_batcher_deliver(batcher, draft, draft->rows, after);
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
    const hr_rows *rows = hr_run_rows(segment->run);
    int64_t in_run = segment->first + row;
    int64_t length = document_start(rows, in_run + 1) - document_start(rows, in_run);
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
        if (!deliver(batcher, after)) return false;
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
    if (!batcher->draft.elements || batcher->batching->last_batch == HR_LAST_DROP) return true;
    return deliver(batcher, batcher->reached);
}

static bool fill_up(hr_batcher *batcher)
{
    batcher->draft.rows = batcher->batching->batch_size;
    return hr_batcher_deliver(batcher, &batcher->draft, 0, batcher->reached);
}

/* ---- Collating ---- */

/* The rows of a batch, as one line of elements. */
typedef struct windows {
    int64_t length;
    size_t token_bytes;
    uint8_t *tokens;
    int32_t *segments, *positions;
    int64_t written;
    int64_t room;    /* in the current window */
    int32_t segment; /* the last of that window */
} windows;

static void number_segment(int32_t *restrict segments, int32_t *restrict positions, int32_t count,
                           int32_t segment)
{
    for (int32_t i = 0; i < count; i++) {
        segments[i] = segment;
        positions[i] = i;
    }
}

/* A document is a new segment in each window that it reaches. */
static void write_document(windows *to, const uint8_t *tokens, int64_t count)
{
    memcpy(to->tokens + (size_t)to->written * to->token_bytes, tokens,
           (size_t)count * to->token_bytes);
    while (count) {
        if (!to->room) {
            to->room = to->length;
            to->segment = 0;
        }
        int64_t part = HR_MIN(count, to->room);
        to->segment++;
        number_segment(to->segments + to->written, to->positions + to->written, (int32_t)part,
                       to->segment);
        to->written += part;
        to->room -= part;
        count -= part;
    }
}

static void write_documents(windows *to, const hr_draft *draft)
{
    int64_t used = draft->elements_before;
    for (size_t i = draft->first; i < draft->end; i++) {
        const hr_piece *piece = hr_draft_piece(draft, i);
        const uint8_t *tokens = piece->rows->columns->values.rows.data;
        for (int64_t row = piece->first; row < piece->first + piece->count; row++, used = 0) {
            int64_t start = document_start(piece->rows, row) + used;
            int64_t length = document_start(piece->rows, row + 1) - start;
            write_document(to, tokens + (size_t)start * to->token_bytes,
                           HR_MIN(length, draft->elements - to->written));
        }
    }
}

/* Padding is all zeros: its tokens, its segment and its positions. */
static void write_padding(const windows *to, size_t count)
{
    memset(to->tokens + (size_t)to->written * to->token_bytes, 0, count * to->token_bytes);
    memset(to->segments + to->written, 0, count * sizeof *to->segments);
    memset(to->positions + to->written, 0, count * sizeof *to->positions);
}

static bool collate(const hr_batcher *batcher, const hr_draft *draft)
{
    hr_rows *rows = &draft->host_batch->rows;
    void *columns[HR_PACKED_COLUMNS] = {NULL};
    if (!hr_rows_reserve(rows, draft->rows)) return false;
    for (int c = 0; c < rows->layout->count; c++)
        columns[c] = hr_buf_extend(&rows->columns[c].values.rows,
                                   (size_t)draft->rows * rows->layout->types[c].bytes);
    windows to = {.length = batcher->batching->pack_length,
                  .token_bytes = hr_batch_pool_layout(batcher->run_pool)->types->bytes,
                  .tokens = columns[TOKENS],
                  .segments = columns[SEGMENTS],
                  .positions = columns[POSITIONS]};
    if (!to.tokens || !to.segments || !to.positions) return false;
    write_documents(&to, draft);
    write_padding(&to, (size_t)(draft->rows * to.length - to.written));
    if (columns[VALID]) memset(columns[VALID], draft->elements > 0, (size_t)draft->rows);
    return true;
}

const hr_grouping hr_packing = {add, flush, fill_up, collate};

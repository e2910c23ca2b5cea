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

/* Adds part of a document to the last window. With NULL `tokens`, padding. */
static bool add_piece(hr_batcher *batcher, const uint8_t *tokens, int64_t count)
{
    if (!batcher->filling) batcher->filling = hr_batch_pool_take(batcher->batch_pool, HR_ANY_SEAT);
    if (!batcher->filling) return false;
    hr_rows *rows = &batcher->filling->rows;
    size_t size = (size_t)count * batcher->bucket.layout->types->bytes;
    uint8_t *to = hr_buf_extend(&rows->columns[TOKENS].values.rows, size);
    int32_t *segments =
        hr_buf_extend(&rows->columns[SEGMENTS].values.rows, (size_t)count * sizeof(int32_t));
    int32_t *positions =
        hr_buf_extend(&rows->columns[POSITIONS].values.rows, (size_t)count * sizeof(int32_t));
    if (!to || !segments || !positions) return false;
    if (tokens)
        memcpy(to, tokens, size);
    else
        memset(to, 0, size);
    if (tokens) batcher->segments++;
    /* Padding is segment 0, and all of its positions are 0. */
    int32_t segment = tokens ? batcher->segments : 0, stride = tokens ? 1 : 0;
    for (int32_t i = 0; i < count; i++) {
        segments[i] = segment;
        positions[i] = i * stride;
    }
    batcher->packed += count;
    if (batcher->packed == batcher->batching->pack_length) {
        bool valid = batcher->segments > 0;
        if (rows->layout->count > VALID &&
            !hr_buf_append(&rows->columns[VALID].values.rows, &valid, sizeof valid))
            return false;
        rows->count++;
        batcher->packed = 0;
        batcher->segments = 0;
    }
    return true;
}

static bool deliver(hr_batcher *batcher, hr_position after)
{
    hr_host_batch *host_batch = batcher->filling;
    batcher->filling = NULL;
    return hr_batcher_deliver(batcher, host_batch, host_batch->rows.count, after);
}

static bool add_document(hr_batcher *batcher, const hr_segment *segment, int64_t row)
{
    const hr_batching *batching = batcher->batching;
    const hr_rows *rows = &segment->run->rows;
    int64_t start = hr_column_start(rows->columns, 1, segment->first + row);
    int64_t length = hr_column_start(rows->columns, 1, segment->first + row + 1) - start;
    int64_t used = batcher->used;
    batcher->used = 0;
    batcher->idle_records = length ? 0 : batcher->idle_records + 1;
    while (used < length) {
        int64_t count = HR_MIN(length - used, batching->pack_length - batcher->packed);
        size_t offset = (size_t)(start + used) * rows->layout->types->bytes;
        if (!add_piece(batcher, rows->columns->values.rows.data + offset, count)) return false;
        used += count;
        if (batcher->filling->rows.count < batching->batch_size) continue;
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
    const hr_batching *batching = batcher->batching;
    if (!batcher->filling || batching->last_batch == HR_LAST_DROP) return true;
    if (batcher->packed && !add_piece(batcher, NULL, batching->pack_length - batcher->packed))
        return false;
    return deliver(batcher, batcher->reached);
}

static bool fill_up(hr_batcher *batcher)
{
    for (int64_t row = 0; row < batcher->batching->batch_size; row++)
        if (!add_piece(batcher, NULL, batcher->batching->pack_length)) return false;
    hr_host_batch *host_batch = batcher->filling;
    batcher->filling = NULL;
    return hr_batcher_deliver(batcher, host_batch, 0, batcher->reached);
}

const hr_grouping hr_packing = {add, flush, fill_up};

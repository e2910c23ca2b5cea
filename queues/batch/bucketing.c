/* Batches of samples of like length: a bucket of samples is sorted, cut into batches, and these
 * are handed over, in a random order if the reader shuffles. */
#include "queues/batch/cuts.h"
#include "queues/batch/grouping.h"
#include "queues/order/selection.h"

/* Most lengths are then one digit, and the counts still fit the first-level cache. */
#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

typedef struct bucket_row {
    int64_t length;
    hr_pick pick;
} bucket_row;

/* No digit is above `highest`. */
static void sort_by_digit(bucket_row *to, const bucket_row *from, size_t count, int shift,
                          size_t highest)
{
    size_t places[DIGITS];
    memset(places, 0, (highest + 1) * sizeof *places);
    for (size_t i = 0; i < count; i++) places[(from[i].length >> shift) & (DIGITS - 1)]++;
    for (size_t digit = 0, before = 0; digit <= highest; digit++) {
        size_t rows = places[digit];
        places[digit] = before;
        before += rows;
    }
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].length >> shift) & (DIGITS - 1)]++] = from[i];
}

/* A radix sort, since this runs in order and comparing would take longer than all else that does.
 * Frozen: the batches of a bucket depend on this order, in which ties stay as they came. */
static bool sort_by_length(hr_buf *rows, hr_buf *spare, int64_t longest)
{
    for (int shift = 0; longest; shift += DIGIT_BITS, longest >>= DIGIT_BITS) {
        spare->size = 0;
        bucket_row *sorted = hr_buf_extend(spare, rows->size);
        if (!sorted) return false;
        sort_by_digit(sorted, HR_BUF_ITEMS(*rows, bucket_row), HR_BUF_COUNT(*rows, bucket_row),
                      shift, (size_t)HR_MIN(longest, DIGITS - 1));
        hr_buf unsorted = *rows;
        *rows = *spare;
        *spare = unsorted;
    }
    return true;
}

/* Frozen: where batches end depends on it. `batch_tokens` counts a batch as padded to its longest
 * sample, up to the padding's multiple, and an empty sample as one token. One sample always fits.
 */
static size_t end_of_batch(const hr_batcher *batcher, const bucket_row *rows, size_t first,
                           size_t count)
{
    const hr_batching *batching = batcher->batching;
    size_t end = first + 1, most = HR_MIN(count, first + (size_t)batching->batch_size);
    if (!batching->batch_tokens) return most;
    const hr_layout *layout = hr_batch_pool_layout(batcher->batch_pool);
    int64_t multiple = layout->types[batching->length_column].padding.multiple;
    for (int64_t tokens; end < most; end++) {
        int64_t size = (int64_t)(end + 1 - first), longest = HR_MAX(rows[end].length, 1);
        if (multiple) longest = (longest + multiple - 1) / multiple * multiple;
        if (__builtin_mul_overflow(size, longest, &tokens) || tokens > batching->batch_tokens)
            break;
    }
    return end;
}

/* Frozen: the order of a bucket's batches depends on this key. */
static bool cut_batches(hr_batcher *batcher, const bucket_row *rows, size_t count)
{
    const hr_batching *batching = batcher->batching;
    const hr_position *start = &batcher->bucket_start;
    uint64_t key = hr_epoch_key(batching->seed, start->epoch, HR_FOR_BUCKETS);
    hr_rng rng = {hr_key(hr_key(key, (uint64_t)start->records), (uint64_t)start->emitted)};
    batcher->cuts.size = 0;
    for (size_t first = 0, end; first < count; first = end) {
        end = end_of_batch(batcher, rows, first, count);
        hr_cut next = {(int64_t)first, (int64_t)end};
        if (!hr_cuts_add(&batcher->cuts, next, batching->shuffle_batches, &rng)) return false;
    }
    return true;
}

static bool sort_and_cut(hr_batcher *batcher)
{
    size_t count = (size_t)batcher->draft.rows;
    batcher->bucket.size = count * sizeof(bucket_row);
    hr_pick *picks = hr_buf_extend(&batcher->draft.placement->picks, count * sizeof *picks);
    if (!picks || !sort_by_length(&batcher->bucket, &batcher->sorted, batcher->longest))
        return false;
    const bucket_row *rows = HR_BUF_ITEMS(batcher->bucket, bucket_row);
    for (size_t i = 0; i < count; i++) picks[i] = rows[i].pick;
    return cut_batches(batcher, rows, count);
}

static bool empty_bucket(hr_batcher *batcher, hr_position end)
{
    hr_draft *bucket = &batcher->draft;
    if (!sort_and_cut(batcher)) return false;
    int64_t count = (int64_t)HR_BUF_COUNT(batcher->cuts, hr_cut);
    for (int64_t used = batcher->used; used < count; used++) {
        /* Until its last batch is out, a position is the bucket's start and the batches used. */
        hr_position after = batcher->bucket_start;
        after.used = used + 1;
        if (after.used == count) after = end;
        hr_cut rows = HR_BUF_ITEMS(batcher->cuts, hr_cut)[used];
        hr_draft batch = hr_draft_part(bucket, (size_t)rows.first, (size_t)rows.end);
        if (!hr_batcher_deliver(batcher, &batch, batch.rows, after)) return false;
    }
    batcher->used = 0;
    hr_draft_discard(bucket);
    return true;
}

static bool add_rows(hr_batcher *batcher, const hr_run *run, int64_t first, int64_t count)
{
    uint32_t piece = (uint32_t)batcher->draft.end;
    bucket_row *added = hr_buf_extend(&batcher->bucket, (size_t)count * sizeof *added);
    if (!added || !hr_batcher_add_piece(batcher, run, first, count)) return false;
    const hr_rows *rows = hr_run_rows(run);
    int c = batcher->batching->length_column, levels = rows->layout->types[c].field.lod_levels;
    const hr_column *column = &rows->columns[c];
    int64_t start = hr_column_start(column, levels, first), longest = batcher->longest;
    for (int64_t i = 0; i < count; i++) {
        int64_t end = hr_column_start(column, levels, first + i + 1);
        added[i] = (bucket_row){end - start, {piece, (uint32_t)i}};
        longest = HR_MAX(longest, end - start);
        start = end;
    }
    batcher->longest = longest;
    batcher->draft.rows += count;
    return true;
}

static bool add(hr_batcher *batcher, const hr_segment *segment)
{
    for (int64_t done = 0; done < segment->count;) {
        if (!batcher->draft.rows) {
            batcher->bucket_start = hr_segment_position(segment, done);
            batcher->longest = 0;
            batcher->bucket.size = 0;
        }
        int64_t room = batcher->batching->bucket_size - batcher->draft.rows;
        int64_t count = HR_MIN(room, segment->count - done);
        if (!add_rows(batcher, segment->run, segment->first + done, count)) return false;
        done += count;
        if (count == room && !empty_bucket(batcher, hr_segment_position(segment, done)))
            return false;
    }
    return true;
}

static bool flush(hr_batcher *batcher)
{
    const hr_batching *batching = batcher->batching;
    hr_draft *bucket = &batcher->draft;
    /* The rows that came last are dropped, since the short batch would hold the longest. */
    if (batching->last_batch == HR_LAST_DROP) bucket->rows -= bucket->rows % batching->batch_size;
    if (!bucket->rows) {
        hr_draft_discard(bucket);
        return true;
    }
    return empty_bucket(batcher, batcher->reached);
}

static bool collate(const hr_batcher *batcher, const hr_draft *draft)
{
    (void)batcher;
    for (size_t i = draft->first; i < draft->end; i++) {
        hr_pick pick = HR_BUF_ITEMS(draft->placement->picks, hr_pick)[i];
        const hr_piece *piece = hr_draft_piece(draft, pick.piece);
        if (!hr_rows_append(&draft->host_batch->rows, piece->rows, piece->first + pick.row, 1,
                            HR_ALL_COLUMNS))
            return false;
    }
    return true;
}

const hr_grouping hr_bucketing = {add, flush, hr_batcher_deliver_padded, collate};

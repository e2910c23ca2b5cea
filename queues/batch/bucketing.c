/* Batches of samples of like length: a bucket of samples is sorted, cut into batches, and these
 * are handed over, in a random order if the reader shuffles. */
#include "queues/batch/grouping.h"
#include "queues/order/selection.h"

#include <stdlib.h>

typedef struct measured_row {
    int64_t length, row;
} measured_row;

typedef struct cut {
    size_t first, end; /* in the sorted rows */
} cut;

/* Frozen: the batches of a bucket depend on this order, in which ties stay as they came. */
static int by_length(const void *left, const void *right)
{
    const measured_row *a = left, *b = right;
    if (a->length != b->length) return a->length < b->length ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static const measured_row *sort_rows(hr_batcher *batcher)
{
    const hr_rows *bucket = &batcher->bucket;
    int c = batcher->batching->length_column, levels = bucket->layout->types[c].field.lod_levels;
    measured_row *rows = hr_buf_room(&batcher->sorted, (size_t)bucket->count * sizeof *rows);
    if (!rows) return NULL;
    for (int64_t row = 0; row < bucket->count; row++)
        rows[row] = (measured_row){hr_column_start(&bucket->columns[c], levels, row + 1) -
                                       hr_column_start(&bucket->columns[c], levels, row),
                                   row};
    qsort(rows, (size_t)bucket->count, sizeof *rows, by_length);
    return rows;
}

/* Frozen: where batches end depends on it. `batch_tokens` counts a batch as padded to its longest
 * sample, and an empty sample as one token. One sample always fits. */
static size_t end_of_batch(const hr_batching *batching, const measured_row *rows, size_t first,
                           size_t count)
{
    size_t end = first + 1;
    for (; end < count; end++) {
        int64_t size = (int64_t)(end + 1 - first), longest = HR_MAX(rows[end].length, 1);
        if (size > batching->batch_size) break;
        if (batching->batch_tokens && longest > batching->batch_tokens / size) break;
    }
    return end;
}

/* Frozen: the order of a bucket's batches depends on the key, and on one draw for each batch, which
 * shuffles them as they are cut. */
static bool cut_batches(hr_batcher *batcher, const measured_row *rows, size_t count)
{
    const hr_batching *batching = batcher->batching;
    const hr_position *start = &batcher->bucket_start;
    uint64_t key = hr_epoch_key(batching->seed, start->epoch, HR_FOR_BUCKETS);
    hr_rng rng = {hr_key(hr_key(key, (uint64_t)start->records), (uint64_t)start->emitted)};
    batcher->cuts.size = 0;
    for (size_t first = 0, made = 0; first < count; made++) {
        cut next = {first, end_of_batch(batching, rows, first, count)};
        if (!hr_buf_append(&batcher->cuts, &next, sizeof next)) return false;
        cut *cuts = HR_BUF_ITEMS(batcher->cuts, cut);
        size_t other = batching->shuffle_batches ? hr_rng_below(&rng, made + 1) : made;
        cuts[made] = cuts[other];
        cuts[other] = next;
        first = next.end;
    }
    return true;
}

static bool deliver_cut(hr_batcher *batcher, const measured_row *rows, cut batch, hr_position after)
{
    hr_host_batch *host_batch = hr_batch_pool_take(batcher->batch_pool, HR_ANY_SEAT);
    bool made = host_batch != NULL;
    for (size_t i = batch.first; i < batch.end && made; i++)
        made = hr_rows_append(&host_batch->rows, &batcher->bucket, rows[i].row, 1);
    if (made) return hr_batcher_deliver(batcher, host_batch, host_batch->rows.count, after);
    hr_host_batch_release(host_batch);
    return false;
}

static bool empty_bucket(hr_batcher *batcher, hr_position end)
{
    const measured_row *rows = sort_rows(batcher);
    if (!rows || !cut_batches(batcher, rows, (size_t)batcher->bucket.count)) return false;
    int64_t count = (int64_t)HR_BUF_COUNT(batcher->cuts, cut);
    for (int64_t used = batcher->used; used < count; used++) {
        /* Until its last batch is out, a position is the bucket's start and the batches used. */
        hr_position after = batcher->bucket_start;
        after.used = used + 1;
        if (after.used == count) after = end;
        if (!deliver_cut(batcher, rows, HR_BUF_ITEMS(batcher->cuts, cut)[used], after))
            return false;
    }
    batcher->used = 0;
    hr_rows_clear(&batcher->bucket);
    return true;
}

static bool add(hr_batcher *batcher, const hr_segment *segment)
{
    hr_rows *bucket = &batcher->bucket;
    for (int64_t done = 0; done < segment->count;) {
        if (!bucket->count) batcher->bucket_start = hr_segment_position(segment, done);
        int64_t room = batcher->batching->bucket_size - bucket->count;
        int64_t count = HR_MIN(room, segment->count - done);
        if (!hr_rows_append(bucket, &segment->run->rows, segment->first + done, count))
            return false;
        done += count;
        if (count == room && !empty_bucket(batcher, hr_segment_position(segment, done)))
            return false;
    }
    return true;
}

static bool flush(hr_batcher *batcher)
{
    /* The rows that came last are dropped, since the short batch would hold the longest. */
    const hr_batching *batching = batcher->batching;
    hr_rows *bucket = &batcher->bucket;
    if (batching->last_batch == HR_LAST_DROP)
        hr_rows_truncate(bucket, bucket->count - bucket->count % batching->batch_size);
    return !bucket->count || empty_bucket(batcher, batcher->reached);
}

const hr_grouping hr_bucketing = {add, flush, hr_batcher_deliver_padded};

#include "pipeline/engine/look_ahead.h"

/* What a seat makes of text in some 10 ms, which is how long a busy system may keep a thread from
 * its core. */
#define OVERTAKING_BYTES_PER_SEAT ((int64_t)64 << 20)
#define MOST_OVERTAKING_BYTES ((int64_t)256 << 20)
/* Under a limit, the rest is left for the windows, and for the slow job, which may be huge. */
#define OVERTAKING_PART 4
/* Of small batches and runs, which are kept even beyond their allowance. */
#define MOST_SMALL_BYTES ((int64_t)16 << 20)
/* A record's mean size follows about so many runs. */
#define MEAN_RUNS 8
/* Neither pool can take this part of the memory from the other. */
#define LEAST_PART 8

static bool is_limited(const hr_look_ahead *ahead)
{
    return ahead->memory != HR_UNLIMITED;
}

void hr_look_ahead_init(hr_look_ahead *ahead, const hr_order *order, const hr_batcher *batcher,
                        int seats, int64_t memory, bool page_locked)
{
    hr_batch_pool *batch_pool = hr_batcher_pool(batcher);
    *ahead = (hr_look_ahead){
        .order = order,
        .batch_pool = batch_pool,
        .run_pool = hr_batcher_run_pool(batcher),
        .memory = memory,
        .overtaking = HR_MIN((seats - 1) * OVERTAKING_BYTES_PER_SEAT, MOST_OVERTAKING_BYTES),
        .lent_bytes = hr_batcher_lends(batcher) ? hr_batch_pool_reserved_bytes(batch_pool) : 0,
        /* Uploads hand two back at a time, and freeing page-locked memory stalls the GPU. */
        .spare_batches = page_locked ? 3 : 1,
        .spare_runs = page_locked ? 2 * seats : 1};
    if (!is_limited(ahead)) return;
    ahead->overtaking = HR_MIN(ahead->overtaking, memory / OVERTAKING_PART);
    int64_t small_bytes = HR_MIN(ahead->overtaking, MOST_SMALL_BYTES);
    hr_batch_pool_be_frugal(ahead->batch_pool, small_bytes);
    hr_batch_pool_be_frugal(ahead->run_pool, small_bytes);
}

void hr_look_ahead_divide(hr_look_ahead *ahead, int64_t ranks)
{
    if (ranks == 1) return;
    ahead->overtaking /= ranks;
    /* Or each would keep the room of the longest record that it has ever had. */
    hr_batch_pool_free_large_values(ahead->run_pool);
}

static int64_t memory_left(const hr_look_ahead *ahead)
{
    return ahead->memory - ahead->bucket_bytes - (ahead->order ? hr_order_bytes(ahead->order) : 0);
}

/* Under a limit, a pool may have what the other does not hold. */
static int64_t allowance(const hr_look_ahead *ahead, const hr_batch_pool *other)
{
    hr_batch_pool_bytes held = hr_batch_pool_weigh(other);
    int64_t left = memory_left(ahead);
    return HR_MAX(left - held.used - held.unused, left / LEAST_PART);
}

/* Always 1 at least, and no more until a batch has shown its size. */
static int64_t fitting_depth(const hr_look_ahead *ahead)
{
    if (!ahead->batch_bytes) return 1;
    /* One more batch lies spare once the consumer has released it. */
    return HR_MAX(memory_left(ahead) / ahead->batch_bytes - 1, 1);
}

void hr_look_ahead_set_depth(hr_look_ahead *ahead, int64_t wanted)
{
    if (is_limited(ahead)) {
        ahead->depth = HR_MIN(wanted, fitting_depth(ahead));
        hr_batch_pool_keep(ahead->batch_pool, ahead->spare_batches,
                           allowance(ahead, ahead->run_pool));
        hr_batch_pool_keep(ahead->run_pool, ahead->spare_runs, allowance(ahead, ahead->batch_pool));
    } else if (ahead->depth != wanted) {
        ahead->depth = wanted;
        /* All may come back at once: those ahead, one that is being filled and the consumer's. */
        hr_batch_pool_keep(ahead->batch_pool, wanted + 1 + ahead->spare_batches, ahead->overtaking);
        hr_batch_pool_keep(ahead->run_pool, ahead->spare_runs, HR_UNLIMITED);
    }
}

static int64_t skip_bytes(const hr_run *run)
{
    return run->skips * (int64_t)sizeof(hr_error) + (int64_t)run->irregular_records.size;
}

void hr_look_ahead_forget_run(hr_look_ahead *ahead, const hr_run *run)
{
    ahead->skip_bytes -= skip_bytes(run);
}

void hr_look_ahead_weigh_run(hr_look_ahead *ahead, const hr_run *run)
{
    ahead->skip_bytes += skip_bytes(run);
    double each = (double)run->parsed->bytes / (double)run->records;
    double mean = ahead->record_bytes;
    ahead->record_bytes = mean > 0 ? mean + (each - mean) / MEAN_RUNS : each;
}

void hr_look_ahead_weigh_batch(hr_look_ahead *ahead, const hr_host_batch *batch)
{
    ahead->batch_bytes = HR_MAX(ahead->batch_bytes, batch->bytes);
}

bool hr_look_ahead_foresee_batch(hr_look_ahead *ahead, const hr_run *run, int64_t records)
{
    /* Until the first batch is weighed, the depth is 1 anyway. */
    if (!is_limited(ahead) || !ahead->batch_bytes) return false;
    const hr_rows *rows = hr_run_rows(run);
    double padded = hr_padded_bytes(rows);
    if (!(padded > 0)) return false;
    double bytes = (padded + (double)hr_rows_size(rows)) / (double)rows->count * (double)records;
    int64_t foreseen = (int64_t)HR_MIN(bytes, (double)ahead->memory);
    if (foreseen <= ahead->batch_bytes) return false;
    ahead->batch_bytes = foreseen;
    return true;
}

static int64_t needed_for_batches(const hr_look_ahead *ahead)
{
    /* A batch is weighed only once it is collated. */
    int64_t growth = HR_MAX(ahead->batch_bytes - ahead->lent_bytes, 0);
    return hr_batch_pool_weigh(ahead->batch_pool).used + ahead->lent_bytes +
           ahead->collating * growth;
}

static int64_t needed_for_runs(const hr_look_ahead *ahead, int64_t unparsed)
{
    return hr_batch_pool_weigh(ahead->run_pool).used + ahead->skip_bytes +
           (int64_t)((double)unparsed * ahead->record_bytes);
}

bool hr_look_ahead_has_room(const hr_look_ahead *ahead, int64_t unparsed)
{
    return !is_limited(ahead) ||
           (needed_for_batches(ahead) <= allowance(ahead, ahead->run_pool) &&
            needed_for_runs(ahead, unparsed) <= allowance(ahead, ahead->batch_pool));
}

bool hr_look_ahead_can_overtake(const hr_look_ahead *ahead, int64_t unparsed)
{
    /* Until a run has shown its size, any number of them would seem to fit. */
    return ahead->record_bytes > 0 && hr_look_ahead_has_room(ahead, unparsed) &&
           needed_for_batches(ahead) + needed_for_runs(ahead, unparsed) <= ahead->overtaking;
}

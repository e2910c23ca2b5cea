#include "queues/batch/grouping.h"

#include <inttypes.h>

/* Room for a larger batch is not reserved, since its size may only mean "all". */
#define MOST_RESERVED_BYTES 0x1p32
/* A rank with few records may get no sample from an epoch by chance, so it tries more of them. */
#define LEAST_IDLE_RECORDS 4096

hr_position hr_position_to_resume(const hr_batching *batching, hr_position saved, bool same_order)
{
    if (!batching->spans_epochs) saved.steps = HR_MIN(saved.steps, batching->steps);
    if (same_order) return saved;
    /* Ranks with orders of their own have only their steps in common. */
    if (batching->spans_epochs)
        return (hr_position){.epoch = HR_MAX(saved.epoch - saved.passes, 0), .steps = saved.steps};
    hr_position own = {.epoch = saved.epoch, .passes = saved.passes, .steps = saved.steps};
    if (batching->by_position) own.records = own.steps * batching->batch_size;
    if (batching->last_step && own.steps == batching->steps - 1) own.records = batching->last_step;
    if (batching->last_step && own.steps == batching->steps) own.used = 1;
    return own;
}

hr_position hr_segment_position(const hr_segment *segment, int64_t row)
{
    hr_position position = segment->start;
    if (!segment->one_record) {
        position.records += row;
    } else if (row < segment->count) {
        position.emitted += row;
    } else {
        position.records++;
        position.emitted = 0;
    }
    return position;
}

static bool is_cut(const hr_batcher *batcher)
{
    return batcher->batching->cuts_epochs && batcher->steps >= batcher->batching->steps;
}

/* Whether the batch being made will be handed over. */
static bool is_wanted(const hr_batcher *batcher)
{
    return batcher->steps >= batcher->replayed && !is_cut(batcher);
}

bool hr_batcher_deliver(hr_batcher *batcher, hr_host_batch *host_batch, int64_t samples,
                        hr_position after)
{
    bool wanted = is_wanted(batcher);
    if (batcher->batching->steps || batcher->batching->spans_epochs) {
        batcher->steps++;
        after.steps = batcher->steps;
    }
    hr_delivery delivery = {
        .host_batch = host_batch, .after = after, .samples = samples, .bytes = batcher->bytes};
    batcher->bytes = 0;
    batcher->epoch_is_empty = false;
    if (wanted && hr_host_batch_set_tensors(host_batch, batcher->batching->filler) &&
        hr_buf_append(batcher->deliveries, &delivery, sizeof delivery))
        return true;
    hr_host_batch_release(host_batch);
    return !wanted;
}

/* Rows that lie in their run's host batch already move only to close a gap. */
static bool fill(hr_batcher *batcher, hr_run *run, int64_t first, int64_t count)
{
    if (!batcher->filling)
        batcher->filling = run->host_batch ? hr_host_batch_retain(run->host_batch)
                                           : hr_batch_pool_take(batcher->batch_pool, HR_ANY_SEAT);
    if (!batcher->filling) return false;
    hr_rows *rows = &batcher->filling->rows;
    return count == run->rows.count ? hr_rows_take(rows, &run->rows)
                                    : hr_rows_append(rows, &run->rows, first, count);
}

static bool deliver_filling(hr_batcher *batcher, hr_position after)
{
    hr_host_batch *host_batch = batcher->filling;
    batcher->filling = NULL;
    return hr_batcher_deliver(batcher, host_batch, host_batch->rows.count, after);
}

static void drop_filling(hr_batcher *batcher)
{
    hr_host_batch_release(batcher->filling);
    batcher->filling = NULL;
    batcher->holes.size = 0;
}

static int64_t filled(const hr_batcher *batcher)
{
    return batcher->filling ? batcher->filling->rows.count : 0;
}

/* Copies the rows to where they belong in a full batch. The other rows repeat a good one. */
static bool spread(const hr_batcher *batcher, hr_rows *to)
{
    const hr_batching *batching = batcher->batching;
    const hr_rows *good = filled(batcher) ? &batcher->filling->rows : batching->filler;
    const int64_t *holes = HR_BUF_ITEMS(batcher->holes, int64_t);
    size_t hole = 0;
    int64_t size = batching->batch_tokens ? 1 : batching->batch_size;
    for (int64_t at = 0, row = 0; at < size; at++) {
        bool is_hole = hole < HR_BUF_COUNT(batcher->holes, int64_t) && holes[hole] == at;
        bool valid = !is_hole && row < filled(batcher);
        if (!hr_rows_append(to, good, valid ? row : 0, 1)) return false;
        to->columns[batching->valid_column].values.rows.data[at] = valid;
        if (is_hole) hole++;
        if (valid) row++;
    }
    return true;
}

bool hr_batcher_deliver_padded(hr_batcher *batcher)
{
    int64_t samples = filled(batcher);
    if (samples == batcher->batching->batch_size) return deliver_filling(batcher, batcher->reached);
    hr_host_batch *host_batch = hr_batch_pool_take(batcher->batch_pool, HR_ANY_SEAT);
    bool made = host_batch && spread(batcher, &host_batch->rows);
    drop_filling(batcher);
    if (made) return hr_batcher_deliver(batcher, host_batch, samples, batcher->reached);
    hr_host_batch_release(host_batch);
    return false;
}

/* Delivers the rows so far, perhaps none, as they are. */
static bool deliver_short(hr_batcher *batcher)
{
    batcher->holes.size = 0;
    if (!batcher->filling) batcher->filling = hr_batch_pool_take(batcher->batch_pool, HR_ANY_SEAT);
    return batcher->filling && deliver_filling(batcher, batcher->reached);
}

static bool add_in_order(hr_batcher *batcher, const hr_segment *segment)
{
    for (int64_t done = 0; done < segment->count;) {
        int64_t room = batcher->batching->batch_size - filled(batcher);
        int64_t count = HR_MIN(room, segment->count - done);
        if (!fill(batcher, segment->run, segment->first + done, count)) return false;
        done += count;
        if (count == room && !deliver_filling(batcher, hr_segment_position(segment, done)))
            return false;
    }
    return true;
}

static bool flush_in_order(hr_batcher *batcher)
{
    const hr_batching *batching = batcher->batching;
    if (!batcher->filling || batching->last_batch == HR_LAST_DROP) return true;
    return batching->last_batch == HR_LAST_PAD ? hr_batcher_deliver_padded(batcher)
                                               : deliver_filling(batcher, batcher->reached);
}

static const hr_grouping in_order = {add_in_order, flush_in_order, hr_batcher_deliver_padded};

static bool is_between_steps(const hr_batcher *batcher)
{
    const hr_batching *batching = batcher->batching;
    int64_t position = batcher->reached.records;
    if (batching->last_step && position >= batching->last_step)
        return position == batching->last_step;
    return position % hr_global_batch_size(batching) == 0;
}

static bool deliver_step(hr_batcher *batcher)
{
    return batcher->batching->last_batch == HR_LAST_SHORT ? deliver_short(batcher)
                                                          : hr_batcher_deliver_padded(batcher);
}

static bool add_by_position(hr_batcher *batcher, const hr_segment *segment)
{
    if (segment->count) return fill(batcher, segment->run, segment->first, segment->count);
    int64_t hole = filled(batcher) + (int64_t)HR_BUF_COUNT(batcher->holes, int64_t);
    return hr_buf_append(&batcher->holes, &hole, sizeof hole);
}

static bool flush_by_position(hr_batcher *batcher)
{
    /* A reader that was restored after the last, short step has nothing left to give. */
    bool begun = !is_between_steps(batcher) && batcher->used == 0;
    if (!begun || batcher->batching->last_batch == HR_LAST_DROP) return true;
    batcher->reached.used = 1;
    return deliver_step(batcher);
}

static const hr_grouping by_position = {add_by_position, flush_by_position,
                                        hr_batcher_deliver_padded};

static int64_t rows_to_reserve(const hr_batching *batching, const hr_layout *layout)
{
    double bytes = 0;
    for (int c = 0; c < layout->count; c++)
        if (layout->types[c].kind == HR_COLUMN_FIXED) bytes += (double)layout->types[c].bytes;
    bool fits = bytes * (double)batching->batch_size <= MOST_RESERVED_BYTES;
    return fits && !batching->batch_tokens ? batching->batch_size : 0;
}

static const hr_grouping *choose_grouping(const hr_batching *batching)
{
    if (batching->pack_length) return &hr_packing;
    if (batching->bucket_size) return &hr_bucketing;
    return batching->by_position ? &by_position : &in_order;
}

hr_batcher *hr_batcher_create(const hr_batching *batching, const hr_layout *layout,
                              const hr_allocator *allocator)
{
    hr_batcher *batcher = hr_calloc(1, sizeof *batcher);
    if (!batcher) return NULL;
    batcher->batching = batching;
    batcher->grouping = choose_grouping(batching);
    hr_column_type packed[HR_PACKED_COLUMNS];
    hr_layout delivered =
        batching->pack_length ? hr_packed_layout(layout, batching->pack_length, packed) : *layout;
    batcher->batch_pool =
        hr_batch_pool_create(&delivered, rows_to_reserve(batching, &delivered), allocator);
    if (batcher->batch_pool && hr_rows_init(&batcher->bucket, layout, NULL)) return batcher;
    hr_batcher_free(batcher);
    return NULL;
}

void hr_batcher_free(hr_batcher *batcher)
{
    if (!batcher) return;
    drop_filling(batcher);
    hr_rows_free(&batcher->bucket);
    hr_buf_free(&batcher->holes);
    hr_buf_free(&batcher->sorted);
    hr_buf_free(&batcher->cuts);
    hr_batch_pool_close(batcher->batch_pool);
    hr_free(batcher);
}

hr_batch_pool *hr_batcher_pool(const hr_batcher *batcher)
{
    return batcher->batch_pool;
}

bool hr_batcher_lends(const hr_batcher *batcher)
{
    return (batcher->grouping == &in_order || batcher->grouping == &by_position) &&
           rows_to_reserve(batcher->batching, hr_batch_pool_layout(batcher->batch_pool));
}

void hr_batcher_seek(hr_batcher *batcher, const hr_position *position)
{
    drop_filling(batcher);
    hr_rows_clear(&batcher->bucket);
    batcher->reached = *position;
    batcher->emitted = position->emitted;
    batcher->used = position->used;
    batcher->epoch_is_empty = !position->records && !position->emitted && !position->used;
    batcher->replayed = batcher->epoch_is_empty ? position->steps : 0;
    batcher->steps = position->steps - batcher->replayed;
    batcher->skips = 0;
    batcher->idle_records = 0;
    batcher->packed = 0;
    batcher->segments = 0;
    batcher->flushed = false;
}

/* `record` and `row` are where the segment starts in the run. */
static bool add_segment(hr_batcher *batcher, hr_run *run, int64_t record, int64_t row,
                        int64_t count, bool one_record)
{
    if (hr_batcher_has_given_up(batcher)) return true;
    /* Packing counts for itself, since an empty document adds nothing either. */
    if (!count)
        batcher->idle_records++;
    else if (!batcher->batching->pack_length)
        batcher->idle_records = 0;
    hr_segment segment = {run, row, count, run->start, one_record};
    segment.start.records += record;
    segment.start.passes = batcher->reached.passes;
    if (batcher->emitted && one_record) {
        segment.start.emitted = HR_MIN(batcher->emitted, count);
        segment.first += segment.start.emitted;
        segment.count -= segment.start.emitted;
    }
    batcher->emitted = 0;
    return batcher->grouping->add(batcher, &segment);
}

static hr_status report_skip(hr_batcher *batcher, hr_irregular_record *irregular, hr_error *err)
{
    int64_t most = batcher->batching->max_errors;
    if (!irregular->why || !is_wanted(batcher) || hr_batcher_has_given_up(batcher)) return HR_OK;
    batcher->skips++;
    if (most && batcher->skips > most)
        return hr_fail(err, HR_EDATA,
                       "%.900s; this epoch has more bad records than max_errors (%" PRId64 ")",
                       irregular->why->message, most);
    hr_delivery skip = {.skipped = irregular->why};
    if (!hr_buf_append(batcher->deliveries, &skip, sizeof skip)) return hr_no_memory(err);
    irregular->why = NULL;
    return HR_OK;
}

static hr_status add_rows(hr_batcher *batcher, hr_run *run, hr_error *err)
{
    int64_t record = 0, row = 0;
    for (size_t i = 0; i < HR_BUF_COUNT(run->irregular_records, hr_irregular_record); i++) {
        hr_irregular_record *irregular =
            &HR_BUF_ITEMS(run->irregular_records, hr_irregular_record)[i];
        int64_t plain = irregular->record - record;
        if (plain && !add_segment(batcher, run, record, row, plain, false))
            return hr_no_memory(err);
        hr_status rc = report_skip(batcher, irregular, err);
        if (rc) return rc;
        if (!add_segment(batcher, run, irregular->record, row + plain, irregular->rows, true))
            return hr_no_memory(err);
        record = irregular->record + 1;
        row += plain + irregular->rows;
    }
    if (record < run->records &&
        !add_segment(batcher, run, record, row, run->records - record, false))
        return hr_no_memory(err);
    return HR_OK;
}

static hr_status end_epoch(hr_batcher *batcher, hr_error *err)
{
    int64_t epochs = batcher->batching->epochs, epoch = batcher->reached.epoch;
    if (batcher->epoch_is_empty && epochs == HR_FOREVER)
        return hr_fail(err, HR_EDATA,
                       "epoch %" PRId64 " gave no batch, so epochs=forever would hang", epoch);
    hr_delivery end = {.ends_epoch = true, .after.epoch = epoch + 1, .bytes = batcher->bytes};
    end.after.passes = epochs == HR_FOREVER ? 0 : (batcher->reached.passes + 1) % epochs;
    batcher->bytes = 0;
    hr_batcher_seek(batcher, &end.after);
    return hr_buf_append(batcher->deliveries, &end, sizeof end) ? HR_OK : hr_no_memory(err);
}

/* The rows so far wait for those of the next epoch. */
static hr_status enter_next_epoch(hr_batcher *batcher, hr_error *err)
{
    hr_position *reached = &batcher->reached;
    /* The end counts as a record, for a rank that has none. */
    batcher->idle_records++;
    if (batcher->idle_records > HR_MAX(reached->records, LEAST_IDLE_RECORDS))
        return hr_fail(err, HR_EDATA,
                       "epoch %" PRId64 " gave this rank no sample, so refill would hang",
                       reached->epoch);
    *reached = (hr_position){.epoch = reached->epoch + 1, .passes = reached->passes + 1};
    batcher->skips = 0;
    hr_delivery end = {.ends_epoch = true, .after = *reached};
    return hr_buf_append(batcher->deliveries, &end, sizeof end) ? HR_OK : hr_no_memory(err);
}

static hr_commit_result fail_for_memory(hr_error *err)
{
    (void)hr_no_memory(err);
    return HR_COMMIT_FAILED;
}

/* Gives one batch a call while it fills the epoch up, so that they are made as they are wanted. */
static hr_commit_result end_data(hr_batcher *batcher, hr_error *err)
{
    if (batcher->batching->spans_epochs)
        return enter_next_epoch(batcher, err) ? HR_COMMIT_FAILED : HR_COMMIT_DONE;
    if (!batcher->flushed) {
        if (!batcher->grouping->flush(batcher)) return fail_for_memory(err);
        drop_filling(batcher);
        batcher->packed = 0;
        batcher->segments = 0;
        batcher->steps = HR_MAX(batcher->steps, batcher->replayed);
        batcher->flushed = true;
    }
    if (batcher->steps >= batcher->batching->steps)
        return end_epoch(batcher, err) ? HR_COMMIT_FAILED : HR_COMMIT_DONE;
    bool pads = batcher->batching->last_batch != HR_LAST_SHORT;
    bool made = pads ? batcher->grouping->fill_up(batcher) : deliver_short(batcher);
    return made ? HR_COMMIT_FILLING_UP : fail_for_memory(err);
}

static hr_status add_run(hr_batcher *batcher, hr_run *run, hr_error *err)
{
    hr_status rc = add_rows(batcher, run, err);
    if (rc) return rc;
    if (hr_batcher_has_given_up(batcher))
        return hr_fail(err, HR_EDATA,
                       "%" PRId64 " draws in a row were skipped, filtered out or empty, so the "
                       "mixture cannot fill steps_per_epoch",
                       batcher->idle_records);
    if (run->status) return hr_error_copy(err, &run->failure);
    int64_t passes = batcher->reached.passes;
    batcher->reached = run->start;
    batcher->reached.records += run->positions;
    batcher->reached.passes = passes;
    bool made = true;
    if (batcher->grouping == &by_position && is_between_steps(batcher))
        made = deliver_step(batcher);
    else if (batcher->reached.records == batcher->batching->bucket_end)
        made = batcher->grouping->flush(batcher);
    return made ? HR_OK : hr_no_memory(err);
}

hr_commit_result hr_batcher_commit(hr_batcher *batcher, hr_run *run, hr_buf *deliveries,
                                   hr_error *err)
{
    batcher->deliveries = deliveries;
    batcher->bytes += run->bytes;
    if (run->status == HR_END) return end_data(batcher, err);
    hr_status rc = add_run(batcher, run, err);
    if (rc == HR_ENOMEM) return HR_COMMIT_FAILED;
    /* What lies past the cut is no part of the epoch, good or bad. */
    if (is_cut(batcher)) return end_epoch(batcher, err) ? HR_COMMIT_FAILED : HR_COMMIT_CUT;
    return rc ? HR_COMMIT_FAILED : HR_COMMIT_DONE;
}

void hr_delivery_discard(const hr_delivery *delivery)
{
    hr_host_batch_release(delivery->host_batch);
    hr_free(delivery->skipped);
}

void hr_run_clear(hr_run *run)
{
    for (size_t i = 0; i < HR_BUF_COUNT(run->irregular_records, hr_irregular_record); i++)
        hr_free(HR_BUF_ITEMS(run->irregular_records, hr_irregular_record)[i].why);
    run->irregular_records.size = 0;
    hr_rows_clear(&run->rows);
    hr_host_batch_release(run->host_batch);
    run->host_batch = NULL;
    run->positions = 0;
    run->records = 0;
    run->bytes = 0;
    run->status = HR_OK;
}

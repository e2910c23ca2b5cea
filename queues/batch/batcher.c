#include "queues/batch/packed_rows.h"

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

/* A draft whose rows all lie in place only lacks its tensors, which is not worth a job. */
static bool is_complete(const hr_batcher *batcher, const hr_draft *draft)
{
    return draft->host_batch && !draft->placement && !draft->pads && !batcher->always_collates;
}

static bool queue_batch(hr_batcher *batcher, hr_delivery *delivery)
{
    if (is_complete(batcher, &delivery->draft)) {
        hr_host_batch *host_batch = delivery->draft.host_batch;
        host_batch->rows.count = delivery->draft.rows;
        if (!hr_host_batch_set_tensors(host_batch, batcher->batching->filler)) return false;
        delivery->state = HR_BATCH_READY;
    }
    return hr_buf_append(batcher->deliveries, delivery, sizeof *delivery);
}

bool hr_batcher_deliver(hr_batcher *batcher, hr_draft *draft, int64_t samples, hr_position after)
{
    bool wanted = is_wanted(batcher);
    if (batcher->steps < batcher->replayed) batcher->passed_over = after.records;
    if (batcher->batching->steps || batcher->batching->spans_epochs) {
        batcher->steps++;
        after.steps = batcher->steps;
    }
    hr_delivery delivery = {.state = HR_BATCH_DRAFTED,
                            .draft = *draft,
                            .after = after,
                            .samples = samples,
                            .bytes = batcher->bytes,
                            .packed = batcher->packed,
                            .counters = &batcher->batching->counters};
    *draft = (hr_draft){0};
    batcher->packed = (hr_packing_counts){0};
    batcher->bytes = 0;
    batcher->epoch_is_empty = false;
    if (wanted && queue_batch(batcher, &delivery)) return true;
    hr_delivery_discard(&delivery);
    return !wanted;
}

bool hr_batcher_add_piece(hr_batcher *batcher, const hr_run *run, int64_t first, int64_t count)
{
    hr_piece piece = {hr_run_rows(run), first, count};
    return hr_draft_add_piece(&batcher->draft, batcher->placements, run->parsed, piece);
}

/* Lent columns lie in place already, and move only to close a gap. That cannot be left for later,
 * since the rows of one batch then move out of the next, before its own move up. */
static bool place_fixed_columns(hr_batcher *batcher, const hr_run *run, int64_t first,
                                int64_t count)
{
    hr_draft *draft = &batcher->draft;
    if (!draft->host_batch)
        draft->host_batch = run->lender ? hr_host_batch_retain(run->lender)
                                        : hr_batch_pool_take(batcher->batch_pool, HR_ANY_SEAT);
    return draft->host_batch && hr_rows_append(&draft->host_batch->rows, hr_run_rows(run), first,
                                               count, HR_FIXED_COLUMNS);
}

static bool fill(hr_batcher *batcher, hr_run *run, int64_t first, int64_t count)
{
    hr_draft *draft = &batcher->draft;
    bool leads = run->leads_batch && !draft->rows && count == hr_run_rows(run)->count;
    draft->rows += count;
    if (!batcher->lends) return hr_batcher_add_piece(batcher, run, first, count);
    if (!place_fixed_columns(batcher, run, first, count)) return false;
    if (leads) hr_run_return_columns(run);
    return leads || !batcher->varies || hr_batcher_add_piece(batcher, run, first, count);
}

/* Delivers the rows so far, perhaps none, as they are. */
static bool deliver_rows(hr_batcher *batcher, hr_position after)
{
    return hr_batcher_deliver(batcher, &batcher->draft, batcher->draft.rows, after);
}

bool hr_batcher_deliver_padded(hr_batcher *batcher)
{
    batcher->draft.pads = batcher->draft.rows != batcher->batching->batch_size;
    return deliver_rows(batcher, batcher->reached);
}

static bool add_in_order(hr_batcher *batcher, const hr_segment *segment)
{
    for (int64_t done = 0; done < segment->count;) {
        int64_t room = batcher->batching->batch_size - batcher->draft.rows;
        int64_t count = HR_MIN(room, segment->count - done);
        if (!fill(batcher, segment->run, segment->first + done, count)) return false;
        done += count;
        if (count == room && !deliver_rows(batcher, hr_segment_position(segment, done)))
            return false;
    }
    return true;
}

static bool flush_in_order(hr_batcher *batcher)
{
    const hr_batching *batching = batcher->batching;
    if (!batcher->draft.rows || batching->last_batch == HR_LAST_DROP) return true;
    return batching->last_batch == HR_LAST_PAD ? hr_batcher_deliver_padded(batcher)
                                               : deliver_rows(batcher, batcher->reached);
}

static const hr_grouping in_order = {add_in_order, flush_in_order, hr_batcher_deliver_padded,
                                     hr_collate_rows};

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
    return batcher->batching->last_batch == HR_LAST_SHORT ? deliver_rows(batcher, batcher->reached)
                                                          : hr_batcher_deliver_padded(batcher);
}

static bool add_by_position(hr_batcher *batcher, const hr_segment *segment)
{
    if (segment->count) return fill(batcher, segment->run, segment->first, segment->count);
    if (!hr_draft_place(&batcher->draft, batcher->placements)) return false;
    hr_buf *holes = &batcher->draft.placement->holes;
    int64_t hole = batcher->draft.rows + (int64_t)HR_BUF_COUNT(*holes, int64_t);
    return hr_buf_append(holes, &hole, sizeof hole);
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
                                        hr_batcher_deliver_padded, hr_collate_rows};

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
    if (batching->pack_length) return batching->pack == HR_PACK_WHOLE ? &hr_fitting : &hr_packing;
    if (batching->sorting.name) return &hr_presorted;
    if (batching->bucket_size) return &hr_bucketing;
    return batching->by_position ? &by_position : &in_order;
}

static bool pads_columns(const hr_layout *layout)
{
    for (int c = 0; c < layout->count; c++)
        if (layout->types[c].padded) return true;
    return false;
}

/* `delivered` is the layout of its batches. */
static hr_batcher *create(const hr_batcher_options *options, const hr_layout *delivered)
{
    hr_batcher *batcher = hr_calloc(1, sizeof *batcher);
    if (!batcher) return NULL;
    const hr_batching *batching = options->batching;
    const hr_layout *layout = options->layout;
    int64_t reserved = rows_to_reserve(batching, delivered);
    batcher->batching = batching;
    batcher->grouping = choose_grouping(batching);
    batcher->lends = reserved && !options->emits &&
                     (batcher->grouping == &in_order || batcher->grouping == &by_position);
    batcher->varies = hr_layout_varies(layout);
    batcher->always_collates = options->has_batch_steps || pads_columns(delivered);
    batcher->batch_pool = hr_batch_pool_create(delivered, reserved, options->allocator);
    /* Runs and their lenders exchange memory, so it must be of one kind. */
    batcher->run_pool = hr_batch_pool_create(
        layout, 0, batcher->lends ? options->allocator : options->run_allocator);
    batcher->placements = hr_placements_create(NULL);
    batcher->windows = hr_placements_create(options->run_allocator);
    if (batcher->batch_pool && batcher->run_pool && batcher->placements && batcher->windows)
        return batcher;
    hr_batcher_free(batcher);
    return NULL;
}

hr_batcher *hr_batcher_create(const hr_batcher_options *options)
{
    const hr_batching *batching = options->batching;
    if (!batching->pack_length) return create(options, options->layout);
    hr_column_type *types =
        hr_calloc((size_t)batching->packed_count + HR_PACKING_COLUMNS, sizeof *types);
    if (!types) return NULL;
    hr_layout packed = hr_packed_layout(batching, options->layout, types);
    hr_batcher *batcher = create(options, &packed);
    hr_free(types);
    return batcher;
}

void hr_batcher_free(hr_batcher *batcher)
{
    if (!batcher) return;
    hr_draft_discard(&batcher->draft);
    hr_draft_discard(&batcher->window);
    hr_bin_packer_free(&batcher->bin_packer);
    hr_buf_free(&batcher->bucket);
    hr_buf_free(&batcher->sorted);
    hr_buf_free(&batcher->cuts);
    hr_buf_free(&batcher->source_skips);
    hr_placements_free(batcher->placements);
    hr_placements_free(batcher->windows);
    hr_batch_pool_close(batcher->run_pool);
    hr_batch_pool_close(batcher->batch_pool);
    hr_free(batcher);
}

hr_batch_pool *hr_batcher_pool(const hr_batcher *batcher)
{
    return batcher->batch_pool;
}

hr_batch_pool *hr_batcher_run_pool(const hr_batcher *batcher)
{
    return batcher->run_pool;
}

bool hr_batcher_lends(const hr_batcher *batcher)
{
    return batcher->lends;
}

int64_t hr_batcher_passed_over(const hr_batcher *batcher)
{
    return batcher->passed_over;
}

void hr_batcher_seek(hr_batcher *batcher, const hr_position *position)
{
    hr_draft_discard(&batcher->draft);
    hr_draft_discard(&batcher->window);
    batcher->packed = (hr_packing_counts){0};
    batcher->reached = *position;
    batcher->emitted = position->emitted;
    batcher->used = position->used;
    batcher->epoch_is_empty = !position->records && !position->emitted && !position->used;
    batcher->replayed = batcher->epoch_is_empty ? position->steps : 0;
    batcher->steps = position->steps - batcher->replayed;
    batcher->passed_over = 0;
    batcher->skips = 0;
    batcher->source_skips.size = 0;
    batcher->idle_records = 0;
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

typedef struct pass_skips {
    int64_t pass, count;
} pass_skips;

/* A source's earlier passes no longer count, since it meets the same bad records in each. False
 * when out of memory. */
static bool count_skip(hr_batcher *batcher, const hr_irregular_record *skipped)
{
    hr_buf *sources = &batcher->source_skips;
    while (HR_BUF_COUNT(*sources, pass_skips) <= skipped->source)
        if (!hr_buf_append(sources, &(pass_skips){0}, sizeof(pass_skips))) return false;
    pass_skips *own = &HR_BUF_ITEMS(*sources, pass_skips)[skipped->source];
    if (own->pass != skipped->pass) {
        batcher->skips -= own->count;
        *own = (pass_skips){.pass = skipped->pass};
    }
    own->count++;
    batcher->skips++;
    return true;
}

static hr_status report_skip(hr_batcher *batcher, hr_irregular_record *irregular, hr_error *err)
{
    int64_t most = batcher->batching->max_errors;
    if (!irregular->why || !is_wanted(batcher) || hr_batcher_has_given_up(batcher)) return HR_OK;
    if (most && !count_skip(batcher, irregular)) return hr_no_memory(err);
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
    hr_delivery end = {.ends_epoch = true,
                       .after.epoch = epoch + 1,
                       .bytes = batcher->bytes,
                       .packed = batcher->packed,
                       .counters = &batcher->batching->counters};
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
    batcher->source_skips.size = 0;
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
        hr_draft_discard(&batcher->draft);
        batcher->steps = HR_MAX(batcher->steps, batcher->replayed);
        batcher->flushed = true;
    }
    if (batcher->steps >= batcher->batching->steps)
        return end_epoch(batcher, err) ? HR_COMMIT_FAILED : HR_COMMIT_DONE;
    bool pads = batcher->batching->last_batch != HR_LAST_SHORT;
    bool made =
        pads ? batcher->grouping->fill_up(batcher) : deliver_rows(batcher, batcher->reached);
    return made ? HR_COMMIT_FILLING_UP : fail_for_memory(err);
}

static hr_status add_run(hr_batcher *batcher, hr_run *run, hr_error *err)
{
    bool is_presorted = batcher->grouping == &hr_presorted;
    hr_status rc = is_presorted ? hr_presorted_check_shapes(batcher, run, err) : HR_OK;
    /* If a stand-in is bad, the rank that owns it says so. */
    if (!rc && !run->stands_in) rc = add_rows(batcher, run, err);
    if (rc) return rc;
    if (hr_batcher_has_given_up(batcher))
        return hr_fail(err, HR_EDATA,
                       "%" PRId64 " draws in a row were skipped, filtered out or empty, so the "
                       "mixture cannot fill %s",
                       batcher->idle_records,
                       batcher->batching->steps ? "steps_per_epoch" : "a batch");
    if (run->status) return hr_error_copy(err, &run->failure);
    if (is_presorted) return hr_presorted_end_run(batcher, run) ? HR_OK : hr_no_memory(err);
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

void hr_delivery_count(const hr_delivery *delivery)
{
    const hr_packing_counters *counters = delivery->counters;
    if (!counters) return;
    if (counters->elements) hr_step_counter_add(counters->elements, delivery->packed.elements);
    if (counters->padding) hr_step_counter_add(counters->padding, delivery->packed.padding);
    if (counters->overlong) hr_step_counter_add(counters->overlong, delivery->packed.overlong);
}

void hr_delivery_discard(hr_delivery *delivery)
{
    hr_draft_discard(&delivery->draft);
    hr_free(delivery->skipped);
}

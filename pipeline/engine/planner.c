#include "pipeline/engine/planner.h"

/* Long enough to hide the locking, short enough to share a batch among threads. */
#define RUN_NANOSECONDS 200e3
/* Each virtual rank keeps a run or two, so they are shorter. */
#define VIRTUAL_RUN_NANOSECONDS 100e3
/* A lone seat has nobody to share with, so its runs are so many times longer. */
#define LONE_SEAT_FACTOR 4
/* And longer again by so much, where that saves a copy. */
#define WHOLE_BATCH_FACTOR 8
/* Bounds a run's memory where records take next to no time. */
#define MOST_RUN_RECORDS 65536
/* So many runs fit ahead of the consumer, lest threads sleep while it takes its turn at a job. */
#define RUNS_AHEAD_PER_SEAT 4
/* A record's mean time follows about so many runs, so that one slow run barely moves it. */
#define MEAN_RUNS 4
/* Packed runs need not end with a batch, and may have so many records, whose sizes are not known.
 */
#define PACKED_RUN_RECORDS 256
/* Fitting whole documents is serial work, for which so many times longer runs make up. */
#define WINDOW_FACTOR 4

/* Longer runs mean more batches ahead, so not where memory is short. */
static bool lengthens_runs(const hr_planner *planner)
{
    return planner->batching->pack_window && planner->ahead.memory == HR_UNLIMITED &&
           !planner->has_siblings;
}

/* A run ends after so many records at the latest. */
static int64_t longest_run(const hr_planner *planner)
{
    const hr_batching *batching = planner->batching;
    if (!batching->pack_length) return batching->batch_size;
    int64_t factor = lengthens_runs(planner) ? WINDOW_FACTOR : 1;
    return HR_MAX(batching->batch_size, PACKED_RUN_RECORDS * factor);
}

/* The records that make a batch, which for packing is an estimate. */
static int64_t batch_records(const hr_planner *planner)
{
    const hr_batching *batching = planner->batching;
    if (planner->sorter) return hr_sorter_batch_records(planner->sorter);
    if (!planner->record_elements) return batching->batch_size;
    return HR_MAX(batching->batch_size * batching->pack_length / planner->record_elements, 1);
}

static int64_t batches_for(const hr_planner *planner, int64_t records)
{
    int64_t size = batch_records(planner);
    return (records + size - 1) / size;
}

/* The user's `prefetch`, or more if that leaves seats or connections without work. */
static int64_t wanted_depth(const hr_planner *planner)
{
    int64_t runs = planner->seats > 1 ? RUNS_AHEAD_PER_SEAT * planner->seats : 0;
    int64_t run_records = HR_MIN(planner->run_records, longest_run(planner));
    int64_t records = HR_MAX(runs * run_records, planner->fetched_records);
    return HR_MAX(batches_for(planner, records), planner->prefetch);
}

static void end_batch(hr_planner *planner)
{
    hr_host_batch_release(planner->host_batch);
    planner->host_batch = NULL;
    planner->room = 0;
    planner->row = 0;
}

void hr_planner_seek(hr_planner *planner, const hr_position *position)
{
    end_batch(planner);
    planner->epoch = position->epoch;
    planner->position = position->records;
    planner->pending = 0;
    planner->unparsed = 0;
    planner->ahead.skip_bytes = 0;
    planner->shortfall = 0;
    planner->run_records = HR_MAX(planner->run_records, 1);
    hr_look_ahead_set_depth(&planner->ahead, wanted_depth(planner));
}

void hr_planner_free(hr_planner *planner)
{
    end_batch(planner);
}

static bool can_take(const hr_planner *planner)
{
    if (planner->sorter) return hr_sorter_is_ready(planner->sorter);
    return planner->mixer ? hr_mixer_is_ready(planner->mixer) : hr_order_is_ready(planner->order);
}

static hr_status take(hr_planner *planner, int64_t most, hr_order_slice *slice, hr_error *err)
{
    if (planner->sorter) return hr_sorter_take(planner->sorter, most, slice, err);
    return planner->mixer ? hr_mixer_take(planner->mixer, most, slice, err)
                          : hr_order_take(planner->order, most, slice, err);
}

bool hr_planner_has_run(const hr_planner *planner, int64_t queued, int64_t epoch, bool overtakes)
{
    const hr_look_ahead *ahead = &planner->ahead;
    if (!can_take(planner)) return false;
    /* Epochs that give no batch would otherwise be planned without end, also those that a begun
     * batch spans. */
    if (planner->epoch - epoch > ahead->depth) return false;
    if (planner->lends && planner->room) return true;
    /* A host batch takes all of its memory at once, however few of its rows are still to come. */
    int64_t size = batch_records(planner);
    /* The next window of whole documents is parsed while the consumer takes the rows of this one.
     */
    int64_t of_window = planner->batching->pack_window / planner->batching->batch_size;
    int64_t batches =
        HR_MAX(queued - of_window, 0) + (planner->pending + (planner->lends ? size - 1 : 0)) / size;
    if (batches >= ahead->depth)
        return overtakes && hr_look_ahead_can_overtake(ahead, planner->unparsed);
    /* If nothing waits, then waiting frees no memory. A bucket may take more than there is. */
    bool nothing_waits = !queued && planner->pending == planner->unparsed;
    return nothing_waits || hr_look_ahead_has_room(ahead, planner->unparsed);
}

/* After skips, a short batch of runs without a host batch makes up for them, so that the runs after
 * it are parsed where they will stay. Returns whether the batch has a host batch. */
static bool begin_batch(hr_planner *planner)
{
    const hr_batching *batching = planner->batching;
    int64_t lacking = planner->lends && !batching->by_position ? planner->shortfall : 0;
    lacking %= batching->batch_size;
    planner->shortfall = 0;
    if (batching->by_position)
        planner->room = hr_left_in_step(batching, planner->position);
    else
        planner->room = lacking ? lacking : longest_run(planner);
    return planner->lends && !lacking;
}

static int64_t own_records(const hr_planner *planner, const hr_run *run)
{
    return hr_own_positions(planner->batching, run->start.records + run->positions) -
           hr_own_positions(planner->batching, run->start.records);
}

/* The run that ends a batch may be longer than `usual`. */
static int64_t longest_last_run(const hr_planner *planner, int64_t usual)
{
    /* A batch's varying columns need no copying if one run has them all. */
    if (planner->seats == 1 && planner->lends && planner->varies && !planner->fetched_records)
        return usual * WHOLE_BATCH_FACTOR;
    /* A remainder of under half a run is not worth a job of its own. */
    return usual + usual / 2;
}

void hr_planner_plan(hr_planner *planner, int seat, hr_run *run, hr_order_slice *slice)
{
    bool needs_batch = !planner->room && begin_batch(planner);
    int64_t most = planner->run_records * planner->batching->stride;
    if (planner->room <= longest_last_run(planner, most)) most = planner->room;
    run->status = take(planner, most, slice, &run->failure);
    run->ends_batch = slice->ends_batch;
    run->stands_in = slice->stands_in;
    run->start = slice->start;
    run->positions = slice->count;
    int64_t records = own_records(planner, run);
    planner->pending += records;
    planner->unparsed += records;
    if (!run->status && needs_batch) {
        planner->host_batch = hr_batch_pool_take(planner->ahead.batch_pool, seat);
        if (!planner->host_batch) run->status = hr_no_memory(&run->failure);
    }
    if (run->status) {
        planner->epoch++;
        planner->position = 0;
        if (run->status == HR_END && planner->batching->spans_epochs) return;
        end_batch(planner);
        planner->shortfall = 0;
        return;
    }
    planner->position += run->positions;
    if (planner->host_batch) {
        run->lender = hr_host_batch_retain(planner->host_batch);
        run->leads_batch = planner->varies && needs_batch;
        hr_rows_borrow(hr_run_rows(run), &run->lender->rows, planner->row, records);
    }
    planner->row += records;
    planner->room -= run->positions;
    if (!planner->room) end_batch(planner);
}

double hr_planner_expects(const hr_planner *planner, const hr_run *run)
{
    return planner->record_nanoseconds * (double)own_records(planner, run);
}

static void measure_documents(hr_planner *planner, const hr_run *run)
{
    const hr_rows *rows = hr_run_rows(run);
    const hr_column *column = &rows->columns[planner->batching->measured_column];
    int64_t each = hr_column_start(column, 1, rows->count) / run->records + 1;
    int64_t mean = planner->record_elements;
    planner->record_elements = mean ? mean + (each - mean) / MEAN_RUNS : each;
}

void hr_planner_parsed(hr_planner *planner, const hr_run *run, int64_t nanoseconds)
{
    planner->unparsed -= own_records(planner, run);
    if (!run->records) return;
    hr_look_ahead_weigh_run(&planner->ahead, run);
    if (planner->sorter) planner->ahead.bucket_bytes = hr_sorter_bytes(planner->sorter);
    if (hr_look_ahead_foresee_batch(&planner->ahead, run, batch_records(planner)))
        hr_look_ahead_set_depth(&planner->ahead, wanted_depth(planner));
    if (planner->batching->pack_length) measure_documents(planner, run);
    double each = (double)nanoseconds / (double)run->records;
    double mean = planner->record_nanoseconds;
    mean = mean > 0 ? mean + (each - mean) / MEAN_RUNS : each;
    planner->record_nanoseconds = mean;
    double wanted = RUN_NANOSECONDS * (planner->seats > 1 ? 1 : LONE_SEAT_FACTOR);
    if (planner->has_siblings) wanted = VIRTUAL_RUN_NANOSECONDS;
    if (lengthens_runs(planner)) wanted = RUN_NANOSECONDS * WINDOW_FACTOR;
    /* A run is fetched a record after the other, so only short ones keep many requests going. */
    double fitting = planner->fetched_records ? 1 : wanted / HR_MAX(mean, 1);
    planner->run_records = (int64_t)HR_MIN(HR_MAX(fitting, 1), MOST_RUN_RECORDS);
}

void hr_planner_committed(hr_planner *planner, const hr_run *run)
{
    planner->pending -= own_records(planner, run);
    hr_look_ahead_forget_run(&planner->ahead, run);
    if (run->start.epoch == planner->epoch || planner->batching->spans_epochs)
        planner->shortfall += run->records - hr_run_rows(run)->count;
}

void hr_planner_made(hr_planner *planner, const hr_host_batch *batch)
{
    hr_look_ahead_weigh_batch(&planner->ahead, batch);
    hr_look_ahead_set_depth(&planner->ahead, wanted_depth(planner));
}

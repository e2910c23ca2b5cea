#include "pipeline/engine/planner.h"

/* Long enough to hide the locking, short enough to share a batch among threads. */
#define RUN_NANOSECONDS 200e3
/* A lone seat has nobody to share with, so its runs are so many times longer. */
#define LONE_SEAT_FACTOR 4
/* Bounds a run's memory where records take next to no time. */
#define MOST_RUN_RECORDS 65536
/* So many runs fit ahead of the consumer, lest threads sleep while it takes its turn at a job. */
#define RUNS_AHEAD_PER_SEAT 4
/* A record's mean time follows about so many runs, so that one slow run barely moves it. */
#define MEAN_RUNS 4

static int64_t batches_for(const hr_planner *planner, int64_t records)
{
    int64_t size = planner->batching->batch_size;
    return (records + size - 1) / size;
}

/* The user's `prefetch`, or more if that leaves seats or connections without work. */
static int64_t wanted_depth(const hr_planner *planner)
{
    int64_t runs = planner->seats > 1 ? RUNS_AHEAD_PER_SEAT * planner->seats : 0;
    /* A run ends with its batch. */
    int64_t run_records = HR_MIN(planner->run_records, planner->batching->batch_size);
    int64_t records = HR_MAX(runs * run_records, planner->fetched_records);
    return HR_MAX(batches_for(planner, records), planner->prefetch);
}

/* Always 1 at least, and no more until a batch has shown its size. */
static int64_t fitting_depth(const hr_planner *planner)
{
    if (!planner->batch_bytes) return 1;
    int64_t left = planner->memory - hr_order_bytes(planner->order);
    /* One more batch lies spare once the consumer has released it. */
    return HR_MAX(left / (int64_t)planner->batch_bytes - 1, 1);
}

static void set_depth(hr_planner *planner)
{
    int64_t depth = wanted_depth(planner);
    bool limited = planner->memory != HR_UNLIMITED;
    if (limited) depth = HR_MIN(depth, fitting_depth(planner));
    if (depth == planner->depth) return;
    planner->depth = depth;
    /* Without a limit, all may come back at once: those ahead, one that is being filled and the
     * consumer's. Under one, only the spare batch that fitting_depth() counts is kept. */
    int64_t most_unused = limited ? 1 : depth + 2;
    hr_batch_pool_keep(planner->batch_pool, most_unused, depth + 1);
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
    planner->shortfall = 0;
    planner->run_records = HR_MAX(planner->run_records, 1);
    set_depth(planner);
}

void hr_planner_free(hr_planner *planner)
{
    end_batch(planner);
}

bool hr_planner_has_run(const hr_planner *planner, int64_t queued, int64_t epoch)
{
    if (!hr_order_is_ready(planner->order)) return false;
    if (planner->lends && planner->room) return true;
    /* A host batch takes all of its memory at once, however few of its rows are still to come. */
    int64_t size = planner->batching->batch_size;
    int64_t begun = planner->pending + (planner->lends ? size - 1 : 0);
    if (queued + begun / size >= planner->depth) return false;
    /* Epochs that give no batch would otherwise be planned without end. */
    return planner->epoch - epoch <= planner->depth;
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
        planner->room = lacking ? lacking : batching->batch_size;
    return planner->lends && !lacking;
}

static int64_t own_records(const hr_planner *planner, const hr_run *run)
{
    return hr_own_positions(planner->batching, run->start.records + run->positions) -
           hr_own_positions(planner->batching, run->start.records);
}

void hr_planner_plan(hr_planner *planner, int seat, hr_run *run, hr_order_slice *slice)
{
    bool needs_batch = !planner->room && begin_batch(planner);
    int64_t most = planner->run_records * planner->batching->stride;
    /* A remainder of under half a run is not worth a job of its own. */
    if (planner->room <= most + most / 2) most = planner->room;
    run->status = hr_order_take(planner->order, most, slice, &run->failure);
    run->start = slice->start;
    run->positions = slice->count;
    int64_t records = own_records(planner, run);
    planner->pending += records;
    if (!run->status && needs_batch) {
        planner->host_batch = hr_batch_pool_take(planner->batch_pool, seat);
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
        run->host_batch = hr_host_batch_retain(planner->host_batch);
        hr_rows_borrow(&run->rows, &run->host_batch->rows, planner->row, records);
    }
    planner->row += records;
    planner->room -= run->positions;
    if (!planner->room) end_batch(planner);
}

double hr_planner_expects(const hr_planner *planner, const hr_run *run)
{
    return planner->record_nanoseconds * (double)own_records(planner, run);
}

void hr_planner_parsed(hr_planner *planner, const hr_run *run, int64_t nanoseconds)
{
    if (!run->records) return;
    double each = (double)nanoseconds / (double)run->records;
    double mean = planner->record_nanoseconds;
    mean = mean > 0 ? mean + (each - mean) / MEAN_RUNS : each;
    planner->record_nanoseconds = mean;
    double wanted = RUN_NANOSECONDS * (planner->seats > 1 ? 1 : LONE_SEAT_FACTOR);
    /* A run is fetched a record after the other, so only short ones keep many requests going. */
    double fitting = planner->fetched_records ? 1 : wanted / HR_MAX(mean, 1);
    planner->run_records = (int64_t)HR_MIN(HR_MAX(fitting, 1), MOST_RUN_RECORDS);
}

void hr_planner_committed(hr_planner *planner, const hr_run *run, size_t batch_bytes)
{
    planner->pending -= own_records(planner, run);
    if (run->start.epoch == planner->epoch || planner->batching->spans_epochs)
        planner->shortfall += run->records - run->rows.count;
    planner->batch_bytes = HR_MAX(planner->batch_bytes, batch_bytes);
    if (batch_bytes) set_depth(planner);
}

#include "pipeline/engine/run_parser.h"

/* Shuffled records are seldom in the core's cache, so their first lines are asked for early. */
#define PREFETCH_AHEAD 2
#define PREFETCH_BYTES 1024

static void prefetch(const hr_record *record)
{
    for (size_t at = 0; record->data && at < HR_MIN(record->size, PREFETCH_BYTES); at += 64)
        __builtin_prefetch(record->data + at);
}

static hr_status fetch(hr_run_parser *worker, const hr_selection *selection,
                       const hr_order_slice *slice, int64_t offset, hr_record *record,
                       uint64_t *round, hr_error *err)
{
    int64_t index = hr_order_slice_index(slice, selection, offset, round);
    if (selection->source->access != HR_ADDRESSABLE)
        return hr_cursor_fetch(&worker->cursor, index, record, err);
    *record = (hr_record){.offset = index};
    return HR_OK;
}

static hr_status note_irregular(hr_run *run, int64_t rows, bool skipped)
{
    hr_irregular_record irregular = {run->records, rows,
                                     skipped ? hr_malloc(sizeof(hr_error)) : NULL};
    if (irregular.why) *irregular.why = run->failure;
    if ((irregular.why || !skipped) &&
        hr_buf_append(&run->irregular_records, &irregular, sizeof irregular))
        return HR_OK;
    hr_free(irregular.why);
    return hr_no_memory(&run->failure);
}

/* The size of a record that is only an index shows once it is read. */
static int64_t record_bytes(const hr_runner *runner, const hr_record *record)
{
    if (record->block) return record->size;
    size_t bytes = 0;
    for (int slot = 0; slot < runner->chain->request.source->field_count; slot++)
        bytes += runner->sample.values[slot].size;
    return (int64_t)bytes;
}

static hr_status parse_record(hr_runner *runner, const hr_workload *workload,
                              const hr_record *record, uint64_t key, hr_run *run)
{
    int64_t before = run->rows.count;
    hr_status rc = hr_runner_parse(runner, record, key, &run->failure);
    if (rc && (rc != HR_EDATA || !workload->skips)) return rc;
    if (!rc) run->bytes += record_bytes(runner, record);
    if (run->rows.count != before + 1 && note_irregular(run, run->rows.count - before, rc != HR_OK))
        return HR_ENOMEM;
    run->records++;
    return HR_OK;
}

void hr_run_parser_parse(hr_run_parser *worker, hr_workload *workload, const hr_order_slice *slice,
                         hr_run *run)
{
    const hr_selection *selection = workload->selection;
    if (!worker->runner && !(worker->runner = hr_runner_create(workload->chain))) {
        run->status = hr_no_memory(&run->failure);
        return;
    }
    worker->cursor.source = selection->source;
    worker->runner->activity = workload->watched ? &worker->activity : NULL;
    hr_runner_aim(worker->runner, &run->rows);
    uint64_t key = hr_epoch_key(selection->seed, slice->start.epoch, HR_FOR_SAMPLES);
    int64_t stride = HR_MAX(workload->batching->world_size, 1);
    int64_t offset = (workload->batching->rank + stride - slice->start.records % stride) % stride;
    /* Clocks cost as much as a small record does, so one record of each run is timed. */
    int64_t timed = (int64_t)(worker->runs++ % (uint64_t)((slice->count + stride - 1) / stride));
    for (; offset < slice->count && !run->status; offset += stride) {
        if (atomic_load_explicit(&workload->cancelled, memory_order_relaxed)) return;
        if (workload->watched) {
            atomic_store_explicit(&worker->activity.record, offset, memory_order_relaxed);
            atomic_store_explicit(&worker->activity.stage, "read", memory_order_relaxed);
        }
        hr_record fetched;
        uint64_t round = 0;
        const hr_record *record = slice->records ? &slice->records[offset] : &fetched;
        if (!slice->records)
            run->status = fetch(worker, selection, slice, offset, &fetched, &round, &run->failure);
        else if (selection->shuffle && offset + PREFETCH_AHEAD * stride < slice->count)
            prefetch(record + PREFETCH_AHEAD * stride);
        worker->runner->timed = run->records == timed;
        if (!run->status)
            run->status = parse_record(worker->runner, workload, record,
                                       round ? hr_key(key, round) : key, run);
    }
}

/* Leaves `place` as it is if only loading the record would tell. */
static void locate_record(hr_run_parser *worker, const hr_selection *selection, hr_location *place)
{
    const hr_order_slice *slice = worker->slice;
    if (!slice || (!slice->records && selection->source->access != HR_ADDRESSABLE)) return;
    int64_t offset = atomic_load(&worker->activity.record);
    uint64_t round;
    hr_record record =
        slice->records
            ? slice->records[offset]
            : (hr_record){.offset = hr_order_slice_index(slice, selection, offset, &round)};
    selection->source->ops->locate(selection->source, &record, false, place);
}

void hr_run_parser_describe(hr_run_parser *worker, const hr_selection *selection, hr_error *err)
{
    hr_activity *activity = &worker->activity;
    const char *stage = atomic_load(&activity->stage);
    hr_location place;
    pthread_mutex_lock(&activity->lock);
    memcpy(place.text, activity->file, sizeof activity->file);
    pthread_mutex_unlock(&activity->lock);
    /* Finding a record's line may read its file, which must not happen if that is stuck. */
    if (strcmp(stage, "read") != 0 || !place.text[0]) locate_record(worker, selection, &place);
    hr_error_prefix(err, "%s", stage);
    if (place.text[0]) hr_error_prefix(err, "%s", place.text);
}

void hr_run_parser_free(hr_run_parser *worker)
{
    pthread_mutex_destroy(&worker->activity.lock);
    hr_runner_free(worker->runner);
    hr_cursor_close(&worker->cursor);
}

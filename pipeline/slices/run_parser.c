#include "pipeline/slices/run_parser.h"

#include "core/base/clock.h"
#include "io/files/file.h"
#include "pipeline/chain/partners.h"
#include "pipeline/slices/run_measurer.h"
#include "queues/mix/draw.h"

/* Shuffled records are seldom in the core's cache, so their first lines are asked for early. */
#define PREFETCH_AHEAD 2
#define PREFETCH_BYTES 1024
#define CACHE_LINE_BYTES 64
/* Under a memory limit, a seat keeps no more than so many times what a run usually needs. */
#define OUTSIZED_FACTOR 8
#define LEAST_USUAL_BYTES ((size_t)32 << 10)
/* A step's buffers may take many times the bytes of their record. */
#define LEAST_USUAL_RECORD_BYTES ((size_t)2 << 10)
/* Each run moves the usual size by this part of it. */
#define USUAL_STEP 8

static void prefetch_lines(const hr_record *record)
{
    for (size_t at = 0; record->data && at < HR_MIN(record->size, PREFETCH_BYTES);
         at += CACHE_LINE_BYTES)
        __builtin_prefetch(record->data + at);
}

/* NULL unless the record is one of a mixture. */
static const hr_draw *draw_of(const hr_workload *workload, const hr_record *record)
{
    return record && workload->chain->request.trace_back ? hr_record_draw(record) : NULL;
}

static hr_status note_irregular(hr_run *run, const hr_draw *draw, int64_t rows, bool skipped)
{
    hr_irregular_record irregular = {.record = run->records, .rows = rows};
    if (skipped) {
        irregular.source = draw ? draw->source : 0;
        irregular.pass = draw ? draw->after.passes : 0;
        irregular.why = hr_malloc(sizeof *irregular.why);
        if (!irregular.why) return hr_no_memory(&run->failure);
        *irregular.why = run->failure;
    }
    if (hr_buf_append(&run->irregular_records, &irregular, sizeof irregular)) return HR_OK;
    hr_free(irregular.why);
    return hr_no_memory(&run->failure);
}

static hr_status parse_record(hr_sample_runner *runner, const hr_workload *workload,
                              const hr_record *record, uint64_t key, hr_run *run)
{
    const hr_rows *rows = hr_run_rows(run);
    int64_t before = rows->count;
    if (record->block && record->block->mapped) hr_file_note_use(record->block->mapped);
    hr_status rc = hr_sample_runner_parse(runner, record, key, &run->failure);
    if (rc && (rc != HR_EDATA || !workload->skips)) return rc;
    int64_t bytes = hr_sample_runner_record_bytes(runner, record);
    runner->most_record_bytes = HR_MAX(runner->most_record_bytes, (size_t)bytes);
    if (!rc) run->bytes += bytes;
    if (rows->count != before + 1 &&
        note_irregular(run, draw_of(workload, record), rows->count - before, rc != HR_OK))
        return HR_ENOMEM;
    if (rc) run->skips++;
    run->records++;
    return HR_OK;
}

/* Leaves `location` as it is if only loading the record would tell. */
static void locate_record(const hr_selection *selection, const hr_order_slice *slice,
                          int64_t offset, hr_location *location)
{
    if (!slice || (!slice->records && selection->source->access != HR_ADDRESSABLE)) return;
    uint64_t round;
    hr_record record =
        slice->records
            ? slice->records[offset]
            : (hr_record){.offset = hr_order_slice_index(slice, selection, offset, &round)};
    /* A block that was recalled has no bytes for its reader to look into. */
    if (record.block && record.block->unloaded) record.data = NULL;
    selection->source->ops->locate(selection->source, &record, false, location);
}

static hr_status fail_as_changed(const hr_selection *selection, const hr_order_slice *slice,
                                 int64_t offset, hr_error *err)
{
    hr_location location = {"a record"};
    locate_record(selection, slice, offset, &location);
    return hr_fail(err, HR_EDATA,
                   "%s: bucket_by: it was bad or filtered out when the records were sorted, and "
                   "has changed since",
                   location.text);
}

/* A bucket keeps no messages, so these records are measured again for theirs. */
static void report_left_out(hr_run_parser *parser, const hr_workload *workload,
                            const hr_order_slice *slice, hr_run *run)
{
    for (; run->records < slice->count; run->records++) {
        double value;
        hr_status rc = hr_run_parser_measure_record(parser, workload, slice, run->records, &value,
                                                    &run->failure);
        if (!rc) rc = fail_as_changed(workload->selection, slice, run->records, &run->failure);
        bool is_skipped = rc == HR_EDATA && workload->skips;
        const hr_draw *draw =
            draw_of(workload, slice->records ? &slice->records[run->records] : NULL);
        run->status = rc < 0 && !is_skipped ? rc : note_irregular(run, draw, 0, is_skipped);
        if (run->status) return;
        if (is_skipped) run->skips++;
    }
}

/* False when out of memory. */
static bool find_runners(hr_run_parser *parser, const hr_workload *workload)
{
    hr_seat_runners *shared = &workload->chain->seats[parser->seat];
    if (!shared->flat_runner && hr_chain_is_flat(workload->chain)) {
        shared->flat_runner = hr_flat_runner_create(workload->chain);
        if (!shared->flat_runner) return false;
    }
    parser->runner = hr_sample_runner_of_seat(workload->chain, parser->seat, workload->frugal);
    parser->flat_runner = shared->flat_runner;
    return parser->runner != NULL;
}

/* Parses this rank's records from `offset` many at a time, for as long as none is unusual. Returns
 * the offset of the first that is left. */
static int64_t parse_flat(hr_run_parser *parser, const hr_order_slice *slice, int64_t offset,
                          int64_t stride, int64_t timed, hr_run *run)
{
    while (offset < slice->count) {
        const hr_record *records = slice->records + offset;
        int64_t left = (slice->count - offset + stride - 1) / stride;
        int64_t count = HR_MIN(left, HR_FLAT_SAMPLES);
        bool is_timed = timed >= run->records && timed < run->records + count;
        if (!hr_flat_runner_parse(parser->flat_runner, records, stride, (size_t)left,
                                  hr_run_rows(run), is_timed ? parser->runner->times : NULL))
            break;
        for (int64_t i = 0; i < count; i++) run->bytes += records[i * stride].size;
        run->records += count;
        offset += count * stride;
    }
    return offset;
}

static void parse_slice(hr_run_parser *parser, hr_workload *workload, const hr_order_slice *slice,
                        hr_run *run)
{
    const hr_selection *selection = workload->selection;
    if (!parser->runner && !find_runners(parser, workload)) {
        run->status = hr_no_memory(&run->failure);
        return;
    }
    parser->cursor.source = selection->source;
    parser->cursor.allocator = workload->frugal ? &hr_frugal_allocator : NULL;
    parser->runner->activity = workload->watched ? &parser->activity : NULL;
    parser->runner->epoch = slice->start.epoch;
    hr_sample_runner_aim(parser->runner, hr_run_rows(run));
    uint64_t key = hr_epoch_key(selection->seed, slice->start.epoch, HR_FOR_SAMPLES);
    int64_t stride = workload->batching->stride;
    int64_t offset = hr_to_own_position(workload->batching, slice->start.records);
    /* Clocks cost as much as a small record does, so one record of each run is timed. */
    uint64_t most_records = (uint64_t)((slice->count + stride - 1) / stride);
    int64_t timed = (int64_t)(parser->runs % most_records);
    parser->runs++;
    bool is_flat = parser->flat_runner && slice->records;
    int64_t next_flat = offset;
    for (; offset < slice->count && !run->status; offset += stride) {
        if (is_flat && offset == next_flat) {
            offset = parse_flat(parser, slice, offset, stride, timed, run);
            if (offset >= slice->count) return;
            next_flat = offset + HR_FLAT_SAMPLES * stride;
        }
        if (atomic_load_explicit(&workload->cancelled, memory_order_relaxed)) return;
        if (workload->watched) {
            atomic_store_explicit(&parser->activity.record, offset, memory_order_relaxed);
            atomic_store_explicit(&parser->activity.phase, "read", memory_order_relaxed);
        }
        hr_record fetched;
        uint64_t round = 0;
        const hr_record *record = slice->records ? &slice->records[offset] : &fetched;
        if (!slice->records)
            run->status = hr_run_parser_fetch(parser, selection, slice, offset, &fetched, &round,
                                              &run->failure);
        else if (selection->shuffle && offset + PREFETCH_AHEAD * stride < slice->count)
            prefetch_lines(record + PREFETCH_AHEAD * stride);
        parser->runner->timed = run->records == timed;
        if (!run->status)
            run->status = parse_record(parser->runner, workload, record,
                                       round ? hr_key(key, round) : key, run);
    }
}

/* None of a run's records count if one of its files was overwritten, not even as a bad one. */
static void reject_run(hr_run *run, const hr_error *why)
{
    for (size_t i = 0; i < HR_BUF_COUNT(run->irregular_records, hr_irregular_record); i++)
        hr_free(HR_BUF_ITEMS(run->irregular_records, hr_irregular_record)[i].why);
    run->irregular_records.size = 0;
    hr_rows_truncate(hr_run_rows(run), 0);
    run->records = run->bytes = run->skips = 0;
    run->status = hr_error_copy(&run->failure, why);
}

/* Follows the median, so that rare huge records barely move it. Updates may get lost in a race. */
static size_t usual_size(atomic_size_t *usual, size_t seen, size_t least)
{
    size_t size = HR_MAX(atomic_load_explicit(usual, memory_order_relaxed), least);
    size = seen > size ? size + size / USUAL_STEP : size - size / USUAL_STEP;
    atomic_store_explicit(usual, size, memory_order_relaxed);
    return size;
}

/* Otherwise each seat would come to hold what the largest record needs. It is done at once, since
 * the seat may not be used again for long. */
static void drop_outsized_memory(hr_run_parser *parser, hr_workload *workload)
{
    hr_sample_runner *runner = parser->runner;
    if (!runner) return;
    hr_sample_runner_reset_scratch(runner);
    size_t usual = usual_size(&workload->usual_scratch, runner->most_scratch, LEAST_USUAL_BYTES);
    hr_arena_trim(&runner->sample.scratch, OUTSIZED_FACTOR * usual);
    hr_partners_trim(runner, OUTSIZED_FACTOR * usual);
    runner->most_scratch = 0;

    usual =
        usual_size(&workload->usual_record, runner->most_record_bytes, LEAST_USUAL_RECORD_BYTES);
    if (runner->most_record_bytes > OUTSIZED_FACTOR * usual)
        hr_sample_runner_visit_buffers(runner, hr_buf_free);
    runner->most_record_bytes = 0;

    const hr_block *block = parser->cursor.block;
    if (block && block->bytes.capacity >
                     OUTSIZED_FACTOR *
                         usual_size(&workload->usual_block, block->bytes.size, LEAST_USUAL_BYTES))
        hr_cursor_close(&parser->cursor);
}

/* The size of the largest record if that is huge, else 0. Only records that were loaded in blocks
 * show their size beforehand. */
static int64_t huge_record_bytes(const hr_workload *workload, const hr_order_slice *slice)
{
    uint32_t largest = 0;
    for (int64_t i = 0; slice->records && i < slice->count; i++)
        if (slice->records[i].data) largest = HR_MAX(largest, slice->records[i].size);
    return largest > workload->huge_bytes ? largest : 0;
}

void hr_run_parser_parse(hr_run_parser *parser, hr_workload *workload, const hr_order_slice *slice,
                         hr_run *run)
{
    hr_error why;
    hr_checks_defer(&parser->checks, &why);
    int64_t huge = workload->frugal ? huge_record_bytes(workload, slice) : 0;
    if (huge) atomic_fetch_add(&workload->huge_bytes_in_hand, huge);
    hr_run_begin(run);
    if (slice->is_left_out)
        report_left_out(parser, workload, slice, run);
    else
        parse_slice(parser, workload, slice, run);
    if (hr_checks_finish(&parser->checks)) reject_run(run, &why);
    hr_run_end(run);
    if (workload->frugal) drop_outsized_memory(parser, workload);
    if (huge) atomic_fetch_sub(&workload->huge_bytes_in_hand, huge);
}

void hr_run_parser_move_times(hr_run_parser *parser, int64_t *step_times)
{
    hr_sample_runner *runner = parser->runner;
    for (int i = 0; runner && i <= runner->step_count; i++) {
        step_times[i] += runner->times[i];
        runner->times[i] = 0;
    }
}

void hr_run_parser_watch(hr_run_parser *parser, const char *phase, const hr_order_slice *slice)
{
    parser->busy_since = phase ? hr_now() : 0;
    parser->slice = slice;
    atomic_store(&parser->activity.phase, phase);
    atomic_store(&parser->activity.record, 0);
    hr_activity_watch(phase ? &parser->activity : NULL);
}

hr_run_parser *hr_run_parsers_longest_busy(hr_run_parser *parsers, int seats)
{
    hr_run_parser *oldest = NULL;
    for (hr_run_parser *each = parsers; each < parsers + seats; each++)
        if (each->busy_since && (!oldest || each->busy_since < oldest->busy_since)) oldest = each;
    return oldest;
}

void hr_run_parser_describe(hr_run_parser *parser, const hr_selection *selection, hr_error *err)
{
    hr_activity *activity = &parser->activity;
    const char *phase = atomic_load(&activity->phase);
    hr_location location;
    pthread_mutex_lock(&activity->lock);
    memcpy(location.text, activity->file, sizeof activity->file);
    pthread_mutex_unlock(&activity->lock);
    /* Finding a record's line may read its file, which must not happen if that is stuck. */
    if (strcmp(phase, "read") != 0 || !location.text[0])
        locate_record(selection, parser->slice, atomic_load(&activity->record), &location);
    hr_error_prefix(err, "%s", phase);
    if (location.text[0]) hr_error_prefix(err, "%s", location.text);
}

hr_run_parser *hr_run_parsers_create(int seats)
{
    hr_run_parser *parsers = hr_calloc((size_t)seats, sizeof *parsers);
    if (!parsers) return NULL;
    for (int seat = 0; seat < seats; seat++) {
        parsers[seat].seat = seat;
        pthread_mutex_init(&parsers[seat].activity.lock, NULL);
    }
    return parsers;
}

void hr_run_parsers_free(hr_run_parser *parsers, int seats)
{
    if (!parsers) return;
    for (int seat = 0; seat < seats; seat++) {
        pthread_mutex_destroy(&parsers[seat].activity.lock);
        hr_measure_runner_free(&parsers[seat].measure_runner);
        hr_cursor_close(&parsers[seat].cursor);
        hr_checks_free(&parsers[seat].checks);
    }
    hr_free(parsers);
}

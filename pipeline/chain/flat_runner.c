#include "pipeline/chain/flat_runner.h"

#include "core/base/clock.h"

/* Beyond this, copying a sample costs more than the calls that running many at once would save. */
#define MOST_FIELD_BYTES 4096
#define MOST_FETCHED_BYTES 512
#define CACHE_LINE_BYTES 64

typedef const uint8_t *row_starts[HR_FLAT_SAMPLES];

struct hr_flat_runner {
    const hr_chain *chain;
    hr_arena arena;
    hr_flat_field *fields;                       /* by slot */
    const uint8_t *records[2 * HR_FLAT_SAMPLES]; /* of this run, and then of the next */
    size_t record_bytes;
    size_t lead; /* of the source's fields */
};

static bool runs(const hr_step *step)
{
    return !step->absorbed && step->parser->parse;
}

static size_t bytes_of(const hr_chain *chain, int slot)
{
    size_t bytes;
    return hr_field_is_fixed(&chain->binder.fields[slot], &bytes) ? bytes : SIZE_MAX;
}

bool hr_chain_is_flat(const hr_chain *chain)
{
    const hr_binder *binder = &chain->binder;
    if (!chain->request.source->flat_places || chain->index_slot >= 0 || chain->request.trace)
        return false;
    for (const hr_step *step = binder->steps; step < binder->steps + binder->step_count; step++) {
        if (runs(step) && !step->parser->parse_flat) return false;
        for (int i = 0; runs(step) && i < step->output_count; i++)
            if (bytes_of(chain, step->first_output + i) > MOST_FIELD_BYTES) return false;
    }
    return true;
}

static bool is_live(const hr_binder *binder, int slot)
{
    for (int c = 0; c < binder->live_count; c++)
        if (binder->live[c] == slot) return true;
    return false;
}

/* A field that reaches the batch gets its `output` anew for each run. */
static bool prepare_output(hr_flat_runner *runner, int slot)
{
    hr_flat_field *field = &runner->fields[slot];
    field->rows = hr_arena_alloc(&runner->arena, sizeof(row_starts));
    if (is_live(&runner->chain->binder, slot)) return field->rows != NULL;
    field->output = hr_arena_alloc(&runner->arena, HR_FLAT_SAMPLES * bytes_of(runner->chain, slot));
    return field->rows && field->output;
}

static bool prepare_fields(hr_flat_runner *runner)
{
    const hr_binder *binder = &runner->chain->binder;
    const hr_source *source = runner->chain->request.source;
    runner->fields =
        hr_arena_calloc(&runner->arena, (size_t)binder->slot_count, sizeof *runner->fields);
    if (!runner->fields) return false;
    for (int slot = 0; slot < binder->slot_count; slot++)
        runner->fields[slot].cpu = runner->chain->request.settings->cpu;
    for (int slot = 0; slot < source->field_count; slot++) {
        if (!binder->is_read[slot] && !is_live(binder, slot)) continue;
        hr_flat_place place = source->flat_places[slot];
        runner->fields[slot].rows = runner->records;
        runner->fields[slot].place = place;
        size_t end = hr_flat_after(place, bytes_of(runner->chain, slot)).offset;
        runner->record_bytes = HR_MAX(runner->record_bytes, end);
    }
    runner->record_bytes = HR_MIN(runner->record_bytes, MOST_FETCHED_BYTES);
    for (const hr_step *step = binder->steps; step < binder->steps + binder->step_count; step++)
        for (int i = 0; runs(step) && i < step->output_count; i++)
            if (!prepare_output(runner, step->first_output + i)) return false;
    return true;
}

hr_flat_runner *hr_flat_runner_create(const hr_chain *chain)
{
    hr_flat_runner *runner = hr_calloc(1, sizeof *runner);
    if (!runner) return NULL;
    runner->chain = chain;
    if (prepare_fields(runner)) return runner;
    hr_flat_runner_free(runner);
    return NULL;
}

void hr_flat_runner_free(hr_flat_runner *runner)
{
    if (!runner) return;
    hr_arena_free(&runner->arena);
    hr_free(runner);
}

/* Records that were loaded far ahead are in no cache. A loop that does nothing but read a byte of
 * each line has many more of them on their way at once than copying does, and was faster than
 * prefetching. */
static void fetch_records(const hr_flat_runner *runner, size_t count)
{
    for (size_t i = 0; runner->record_bytes && i < count; i++) {
        const volatile uint8_t *record = runner->records[i];
        for (size_t at = 0; at < runner->record_bytes; at += CACHE_LINE_BYTES) (void)record[at];
        (void)record[runner->record_bytes - 1];
    }
}

/* Neighbours are not worth fetching first. */
static bool are_scattered(const hr_record *records, int64_t stride, size_t count)
{
    const hr_record *last = records + (int64_t)(count - 1) * stride;
    return (uint64_t)last->offset - (uint64_t)records->offset != (uint64_t)(last - records);
}

/* Lets the steps prefetch the next run's records, a few with each that they copy. */
static void name_next_run(hr_flat_runner *runner, const hr_record *records, int64_t stride,
                          size_t lead)
{
    for (size_t i = lead; i < 2 * lead; i++) runner->records[i] = records[(int64_t)i * stride].data;
    if (lead == runner->lead) return;
    runner->lead = lead;
    for (int slot = 0; slot < runner->chain->request.source->field_count; slot++)
        runner->fields[slot].lead = lead;
}

static bool find_records(hr_flat_runner *runner, const hr_record *records, int64_t stride,
                         size_t left)
{
    size_t count = HR_MIN(left, HR_FLAT_SAMPLES);
    for (size_t i = 0; i < count; i++) {
        const hr_record *record = records + (int64_t)i * stride;
        if (!record->block->is_flat) return false;
        runner->records[i] = record->data;
    }
    name_next_run(runner, records, stride, left >= 2 * count ? count : 0);
    if (are_scattered(records, stride, count)) fetch_records(runner, count);
    return true;
}

static bool aim(hr_flat_runner *runner, size_t count, hr_rows *rows)
{
    const hr_chain *chain = runner->chain;
    for (int c = 0; c < chain->layout.count; c++) {
        hr_sink *sink = &rows->columns[c].values;
        size_t bytes = count * chain->layout.types[c].bytes;
        if (sink->borrowed && bytes > sink->rows.capacity - sink->rows.size) return false;
        uint8_t *room = hr_buf_room(&sink->rows, bytes);
        if (!room) return false;
        runner->fields[chain->binder.live[c]].output = room;
    }
    return true;
}

static bool run_step(hr_flat_runner *runner, const hr_step *step, size_t count)
{
    if (!step->parser->parse_flat(step->state, &(hr_flat_run){runner->fields, count})) return false;
    for (int slot = step->first_output; slot < step->first_output + step->output_count; slot++) {
        if (!runner->chain->binder.is_read[slot]) continue;
        const hr_flat_field *field = &runner->fields[slot];
        size_t bytes = bytes_of(runner->chain, slot);
        const uint8_t **starts = (const uint8_t **)field->rows;
        for (size_t i = 0; i < count; i++) starts[i] = field->output + i * bytes;
    }
    return true;
}

static void add_rows(const hr_flat_runner *runner, size_t count, hr_rows *rows)
{
    const hr_chain *chain = runner->chain;
    for (int c = 0; c < chain->layout.count; c++) {
        int slot = chain->binder.live[c];
        const hr_flat_field *field = &runner->fields[slot];
        size_t bytes = chain->layout.types[c].bytes;
        if (slot == chain->valid_slot)
            memset(field->output, true, count);
        else if (slot < chain->request.source->field_count)
            hr_flat_copy(field->output, bytes, field, bytes, count);
        rows->columns[c].values.rows.size += count * bytes;
    }
    rows->count += (int64_t)count;
}

static void note_time(int64_t *time, int64_t *start, size_t count)
{
    int64_t end = hr_now();
    *time += (end - *start + (int64_t)count - 1) / (int64_t)count;
    *start = end;
}

bool hr_flat_runner_parse(hr_flat_runner *runner, const hr_record *records, int64_t stride,
                          size_t left, hr_rows *rows, int64_t *times)
{
    size_t count = HR_MIN(left, HR_FLAT_SAMPLES);
    const hr_binder *binder = &runner->chain->binder;
    int64_t start = times ? hr_now() : 0;
    if (!find_records(runner, records, stride, left) || !aim(runner, count, rows)) return false;
    if (times) note_time(times, &start, count);
    for (int i = 0; i < binder->step_count; i++) {
        if (!runs(&binder->steps[i])) continue;
        if (!run_step(runner, &binder->steps[i], count)) return false;
        if (times) note_time(times + i + 1, &start, count);
    }
    add_rows(runner, count, rows);
    return true;
}

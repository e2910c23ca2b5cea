#include "pipeline/chain/sample_runner.h"

#include "core/base/clock.h"
#include "pipeline/chain/file_fields.h"
#include "pipeline/chain/measuring.h"
#include "pipeline/chain/partners.h"

#include <inttypes.h>

static hr_status check_shape(const hr_sample_runner *runner, int column, hr_error *err)
{
    const hr_chain *chain = runner->chain;
    const hr_field *field = &chain->layout.types[column].field;
    const hr_value *value = &runner->sample.values[chain->binder.live[column]];
    for (int d = field->lod_levels > 0; d < field->rank; d++)
        if (value->shape[d] != field->shape[d])
            return hr_fail(err, HR_EDATA,
                           "'%s' has shape %s, but %s in %s; samples of different shapes cannot "
                           "share a batch, so resize, crop or pad them, or use batch_size=1",
                           field->name, hr_shape_text(value->shape, field->rank).text,
                           hr_shape_text(field->shape, field->rank).text, chain->model);
    return HR_OK;
}

/* Packing relies on this, and copies as much of each field as the first has. */
static hr_status check_sequences(const hr_sample_runner *runner, hr_error *err)
{
    const hr_chain *chain = runner->chain;
    const hr_sample *sample = &runner->sample;
    int first = chain->binder.live[chain->sequences[0]];
    int64_t length = sample->values[first].shape[0];
    for (int i = 1; i < chain->sequence_count; i++) {
        int slot = chain->binder.live[chain->sequences[i]];
        if (sample->values[slot].shape[0] != length)
            return hr_fail(err, HR_EDATA,
                           "'%s' has length %" PRId64 " and '%s' has %" PRId64
                           ", but pack needs all ragged fields, texts too, equally long; end the "
                           "chain with select(...) of those to pack",
                           sample->fields[first].name, length, sample->fields[slot].name,
                           sample->values[slot].shape[0]);
    }
    if (!chain->longest || length <= chain->longest) return HR_OK;
    return hr_fail(err, HR_EDATA,
                   "'%s' has length %" PRId64 ", more than a row of %" PRId64
                   " (pack_overlong=fail)",
                   sample->fields[first].name, length, chain->longest);
}

static hr_status add_row(hr_sample_runner *runner, hr_error *err)
{
    const hr_chain *chain = runner->chain;
    for (int i = 0; i < chain->checked_count; i++)
        if (check_shape(runner, chain->checked[i], err)) {
            hr_measuring_advise(&chain->binder, err);
            return HR_EDATA;
        }
    if (chain->sequence_count && check_sequences(runner, err)) return HR_EDATA;
    hr_status rc =
        chain->measuring ? hr_measuring_check(chain->measuring, &runner->sample, err) : HR_OK;
    if (rc) return rc;
    hr_rows *rows = runner->rows;
    for (int c = 0; c < chain->layout.count; c++)
        if (!hr_column_add(&rows->columns[c], &chain->layout.types[c],
                           &runner->sample.values[chain->binder.live[c]]))
            return hr_no_memory(err);
    rows->count++;
    return HR_OK;
}

/* Phase 0 is reading, and the steps follow. */
static void note_time(hr_sample_runner *runner, int phase, const char *name, int64_t start)
{
    int64_t end = hr_now();
    runner->times[phase] += end - start;
    hr_trace_add(runner->chain->request.trace, NULL, name, start, end);
}

static inline void note_stage(hr_sample_runner *runner, const char *name)
{
    if (runner->activity)
        atomic_store_explicit(&runner->activity->phase, name, memory_order_relaxed);
}

/* Runs the steps from `at`. HR_OK also if one dropped the sample. */
static inline hr_status run_steps(hr_sample_runner *runner, int at, hr_error *err)
{
    const hr_step *steps = runner->chain->binder.steps;
    for (; runner->active[at] >= 0; at++) {
        int index = runner->active[at];
        const hr_step *step = &steps[index];
        runner->current = at;
        note_stage(runner, step->label);
        int64_t start = runner->timed ? hr_now() : 0;
        hr_status rc =
            step->parser->parse(step->state, runner->locals[index], &runner->sample, err);
        if (runner->timed) note_time(runner, index + 1, step->label, start);
        if (rc > 0) return HR_OK;
        if (rc) {
            if (!runner->culprit) runner->culprit = step->label;
            return rc;
        }
    }
    hr_status rc = runner->finish(runner, err);
    if (rc) runner->culprit = "batch";
    return rc;
}

static hr_status emit(hr_sample *sample, hr_error *err)
{
    hr_sample_runner *runner = (hr_sample_runner *)sample;
    int at = runner->current;
    uint64_t key = sample->key, emitted = runner->emitted;
    hr_arena mark = sample->scratch;
    int64_t start = runner->timed ? hr_now() : 0;
    /* Frozen: the draws of the steps after one that emits depend on this key. */
    sample->key = hr_key(hr_mix(key), emitted);
    runner->emitted = 0;
    hr_status rc = run_steps(runner, at + 1, err);
    /* The later steps have counted this time as theirs. */
    if (runner->timed) runner->times[runner->active[at] + 1] -= hr_now() - start;
    hr_arena_rewind(&sample->scratch, mark);
    sample->key = key;
    runner->emitted = emitted + 1;
    runner->current = at;
    return rc;
}

static bool fill_runner(hr_sample_runner *runner)
{
    const hr_binder *binder = &runner->chain->binder;
    size_t slots = (size_t)binder->slot_count, steps = (size_t)runner->step_count;
    runner->sample.values = hr_calloc(slots, sizeof *runner->sample.values);
    runner->sample.sinks = hr_calloc(slots, sizeof(hr_sink *));
    runner->locals = hr_calloc(steps, sizeof *runner->locals);
    runner->active = hr_calloc(steps + 1, sizeof *runner->active);
    runner->times = hr_calloc(steps + 1, sizeof *runner->times);
    if (!runner->sample.values || !runner->sample.sinks || !runner->locals || !runner->active ||
        !runner->times)
        return false;
    int *active = runner->active;
    for (int i = 0; i < runner->step_count; i++) {
        const hr_step *step = &binder->steps[i];
        if (step->absorbed || !step->parser->parse) continue;
        if (step->parser->recall) runner->recall_at = (int)(active - runner->active);
        *active++ = i;
        runner->locals[i] = hr_malloc_aligned(step->parser->local_size);
        if (!runner->locals[i]) return false;
        memset(runner->locals[i], 0, step->parser->local_size);
    }
    *active = -1;
    return true;
}

hr_sample_runner *hr_sample_runner_create(const hr_chain *chain)
{
    hr_sample_runner *runner = hr_malloc_aligned(sizeof *runner);
    if (!runner) return NULL;
    *runner = (hr_sample_runner){.sample = {.fields = chain->binder.fields,
                                            .takes_missing = chain->binder.takes_missing,
                                            .emit = emit},
                                 .chain = chain,
                                 .step_count = chain->binder.step_count,
                                 .recall_at = -1,
                                 .finish = add_row};
    if (fill_runner(runner)) return runner;
    hr_sample_runner_free(runner);
    return NULL;
}

static void make_frugal(hr_buf *buffer)
{
    buffer->allocator = &hr_frugal_allocator;
}

void hr_sample_runner_make_frugal(hr_sample_runner *runner)
{
    runner->frugal = true;
    hr_sample_runner_visit_buffers(runner, make_frugal);
}

hr_sample_runner *hr_sample_runner_of_seat(const hr_chain *chain, int seat, bool frugal)
{
    if (chain->seats[seat].runner) return chain->seats[seat].runner;
    const hr_step *steps = chain->binder.steps;
    for (int i = 0; i < chain->binder.step_count; i++) {
        const hr_binder *lender = steps[i].sharing.lender;
        if (!lender || lender == &chain->binder) continue;
        if (!hr_sample_runner_of_seat(lender->compiler, seat, frugal)) return NULL;
    }
    hr_sample_runner *runner = hr_sample_runner_create(chain);
    if (!runner) return NULL;
    if (frugal) hr_sample_runner_make_frugal(runner);
    runner->borrows = true;
    chain->seats[seat].runner = runner;
    for (int i = 0; i < runner->step_count; i++) {
        const hr_step_sharing *sharing = &steps[i].sharing;
        if (!sharing->lender) continue;
        const hr_chain *lender = sharing->lender->compiler;
        hr_free(runner->locals[i]);
        runner->locals[i] = lender->seats[seat].runner->locals[sharing->lender_step];
    }
    return runner;
}

void hr_sample_runner_free(hr_sample_runner *runner)
{
    if (!runner) return;
    for (int i = 0; runner->locals && i < runner->step_count; i++) {
        const hr_step *step = &runner->chain->binder.steps[i];
        if (runner->borrows && step->sharing.lender) continue;
        if (runner->locals[i] && step->parser->free_local)
            step->parser->free_local(step->state, runner->locals[i]);
        hr_free(runner->locals[i]);
    }
    hr_partners_free(runner);
    hr_block_release(runner->loaded);
    hr_arena_free(&runner->sample.scratch);
    hr_free(runner->sample.values);
    hr_free(runner->sample.sinks);
    hr_free(runner->locals);
    hr_free(runner->active);
    hr_free(runner->times);
    hr_free(runner);
}

void hr_sample_runner_visit_buffers(hr_sample_runner *runner, void (*visit)(hr_buf *buffer))
{
    for (const int *index = runner->active; *index >= 0; index++) {
        const hr_parser *parser = runner->chain->binder.steps[*index].parser;
        if (parser->visit_buffers) parser->visit_buffers(runner->locals[*index], visit);
    }
    hr_partners_visit_buffers(runner, visit);
}

hr_status hr_sample_runner_mark(hr_sample_runner *runner, hr_error *err)
{
    (void)err;
    runner->emitted = 1;
    return HR_OK;
}

void hr_sample_runner_aim(hr_sample_runner *runner, hr_rows *rows)
{
    const hr_binder *binder = &runner->chain->binder;
    /* What is made before the last step that emits goes into several rows. */
    int first_direct = 0;
    for (int i = 0; runner->chain->emits && i < runner->step_count; i++)
        if (binder->steps[i].emits) first_direct = binder->steps[i].first_output;
    runner->rows = rows;
    runner->sample.is_delivered = true;
    for (int c = 0; c < binder->live_count; c++)
        if (binder->live[c] >= first_direct)
            runner->sample.sinks[binder->live[c]] = &rows->columns[c].values;
}

static hr_status add_meta(hr_sample_runner *runner, const hr_record *record, hr_error *err)
{
    const hr_chain *chain = runner->chain;
    hr_source *source = chain->request.source;
    hr_sample *sample = &runner->sample;
    hr_location location;
    source->ops->locate(source, record, true, &location);
    hr_mixed_record *numbers = hr_sample_scratch(sample, sizeof *numbers);
    char *key = hr_arena_strdup(&sample->scratch, location.text);
    if (!numbers || !key) return hr_no_memory(err);
    if (chain->source_slot >= 0) {
        *numbers = chain->request.trace_back(source, record);
        hr_sample_view(sample, chain->source_slot, &numbers->source, NULL);
    } else {
        numbers->index = hr_record_index(record);
    }
    hr_sample_view(sample, chain->index_slot, &numbers->index, NULL);
    hr_sample_view_bytes(sample, chain->key_slot, key, strlen(key));
    return HR_OK;
}

static hr_status load_record(hr_sample_runner *runner, hr_error *err)
{
    const hr_block *block = runner->sample.record->block;
    if (!block || !block->unloaded) return HR_OK;
    if (!runner->loaded) runner->loaded = hr_block_create();
    if (!runner->loaded) return hr_no_memory(err);
    return hr_source_load_record(runner->chain->request.source, &runner->sample.record,
                                 runner->loaded, err);
}

static bool recall(hr_sample_runner *runner)
{
    const hr_chain *chain = runner->chain;
    /* Nothing is read, so no bytes are counted. */
    for (int slot = 0; slot < chain->request.source->field_count; slot++)
        runner->sample.values[slot].size = 0;
    void *local = runner->locals[runner->active[runner->recall_at]];
    return chain->recall.ops->sample(chain->recall.state, local, &runner->sample);
}

/* What an earlier record left there must not count for one that fails or is recalled. */
static void forget_files(hr_sample_runner *runner)
{
    for (const hr_file_field *field = runner->chain->binder.file_fields; field; field = field->next)
        runner->sample.values[field->step < 0 ? field->named : field->bytes].size = 0;
}

static hr_status read_source_files(hr_sample_runner *runner, hr_error *err)
{
    hr_status rc = HR_OK;
    hr_file_field *field = runner->chain->binder.file_fields;
    for (; field && !rc; field = field->next) {
        if (field->step >= 0) continue;
        hr_file_field_name(field, &runner->sample);
        if (!runner->leaves_source_files) rc = hr_file_field_read(field, &runner->sample, err);
        if (rc) hr_error_prefix(err, "%s", runner->sample.fields[field->paths].name);
    }
    return rc;
}

/* Sets the sample's fields for the step `*first` of the active ones. */
static hr_status read_record(hr_sample_runner *runner, int *first, hr_error *err)
{
    static const uint8_t valid = 1;
    const hr_chain *chain = runner->chain;
    int64_t start = runner->timed ? hr_now() : 0;
    hr_sample *sample = &runner->sample;
    bool may_recall = runner->recall_at >= 0;
    hr_status rc = HR_OK;
    *first = 0;
    forget_files(runner);
    if (may_recall && recall(runner)) {
        *first = runner->recall_at + 1;
    } else {
        if (may_recall || runner->only_fetches) rc = load_record(runner, err);
        if (!rc) rc = hr_source_read(chain->request.source, sample->record, sample, 0, err);
        if (!rc && chain->binder.file_fields) rc = read_source_files(runner, err);
    }
    if (!rc && chain->index_slot >= 0 && !runner->only_fetches && !runner->is_partner)
        rc = add_meta(runner, sample->record, err);
    if (chain->valid_slot >= 0) hr_sample_view(&runner->sample, chain->valid_slot, &valid, NULL);
    if (runner->timed) note_time(runner, 0, "read", start);
    return rc;
}

/* After a step that emits, `current` no longer tells which one failed. */
static void blame_file(const hr_sample_runner *runner, hr_error *err)
{
    const hr_chain *chain = runner->chain;
    if (!chain->binder.file_fields || chain->emits || !runner->culprit) return;
    int step = runner->active[runner->current];
    if (step >= 0 && runner->culprit == chain->binder.steps[step].label)
        hr_file_fields_blame(chain, step, &runner->sample, err);
}

void hr_sample_runner_blame(hr_sample_runner *runner, hr_error *err)
{
    if (!load_record(runner, NULL))
        hr_source_blame(runner->chain->request.source, runner->sample.record, err);
}

static void explain_failure(hr_sample_runner *runner, hr_error *err)
{
    hr_source *source = runner->chain->request.source;
    if (!runner->partner_failed) {
        if (runner->culprit) hr_error_prefix(err, "%s", runner->culprit);
        blame_file(runner, err);
        hr_sample_runner_blame(runner, err);
    } else if (!load_record(runner, NULL)) {
        hr_location location;
        source->ops->locate(source, runner->sample.record, false, &location);
        hr_error_append(err, " (as a partner of %s)", location.text);
    }
}

hr_status hr_sample_runner_parse(hr_sample_runner *runner, const hr_record *record,
                                 uint64_t epoch_key, hr_error *err)
{
    hr_source *source = runner->chain->request.source;
    hr_sample *sample = &runner->sample;
    int64_t rows_before = runner->rows ? runner->rows->count : 0;
    hr_sample_runner_reset_scratch(runner);
    sample->record = record;
    sample->id = hr_record_id(source, record);
    sample->key = hr_key(epoch_key, sample->id);
    runner->emitted = 0;
    runner->culprit = NULL;
    runner->partner_failed = false;
    runner->partner_bytes = 0;
    int first;
    hr_status rc = read_record(runner, &first, err);
    if (!rc) rc = run_steps(runner, first, err);
    if (rc >= 0) return HR_OK;
    if (runner->rows) hr_rows_truncate(runner->rows, rows_before);
    explain_failure(runner, err);
    return rc;
}

int64_t hr_sample_runner_record_bytes(const hr_sample_runner *runner, const hr_record *record)
{
    const hr_chain *chain = runner->chain;
    const hr_value *values = runner->sample.values;
    size_t bytes = record->block ? record->size : 0;
    /* The size of a record that is only an index shows once it is read. */
    for (int slot = 0; !record->block && slot < chain->request.source->field_count; slot++)
        bytes += values[slot].size;
    for (const hr_file_field *field = chain->binder.file_fields; field; field = field->next)
        if (field->step >= 0 || (record->block && values[field->named].size))
            bytes += values[field->bytes].size;
    return (int64_t)bytes + runner->partner_bytes;
}

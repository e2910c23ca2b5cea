#include "pipeline/chain/probe.h"

#include "pipeline/chain/sample_runner.h"
#include "queues/order/selection.h"

/* Frozen: steps take their types and shapes from so many first records. */
#define MOST_PROBES 1000
#define MOST_EPOCH_PROBES 100000

struct hr_probe {
    hr_cursor cursor;
    hr_record record;
    int64_t next; /* the number of the record after it */
    hr_sample_runner *runner;
    hr_sample sample; /* the record's first */
    bool found;
    bool *wanted;    /* by field of the source; NULL where it loads them all */
    bool takes_live; /* the sample's fields are wanted, besides those that steps read */
};

static const void *copy_of(hr_arena *arena, const void *data, size_t size)
{
    void *copy = hr_arena_alloc(arena, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

/* Copies it, since a step that emits takes back a sample's memory before the next. */
static hr_status keep_first(hr_sample_runner *runner, hr_error *err)
{
    const hr_binder *binder = &runner->chain->binder;
    hr_probe *probe = runner->chain->probe;
    if (probe->found) return HR_OK;
    hr_arena *arena = &probe->sample.scratch;
    size_t slots = (size_t)binder->steps[runner->step_count].first_output;
    hr_value *values = hr_arena_calloc(arena, slots, sizeof *values);
    if (!values) return hr_no_memory(err);
    for (size_t slot = 0; slot < slots; slot++) {
        hr_value *value = &values[slot];
        *value = runner->sample.values[slot];
        if (!value->data) continue;
        value->data = copy_of(arena, value->data, value->size);
        if (!value->data) return hr_no_memory(err);
        for (int level = 0; level < binder->fields[slot].lod_levels - 1; level++) {
            hr_offsets *inner = &value->inner[level];
            inner->items = copy_of(arena, inner->items, inner->count * sizeof(int64_t));
            if (!inner->items) return hr_no_memory(err);
        }
    }
    probe->sample.values = values;
    probe->found = true;
    return HR_OK;
}

/* The bad records of one block count as one, since a damaged chunk may claim thousands. */
static hr_status next_record(hr_probe *probe, hr_error *err)
{
    bool was_bad = probe->next && probe->record.block && !probe->record.data;
    hr_status rc;
    do rc = hr_cursor_next(&probe->cursor, &probe->record, err);
    while (!rc && was_bad && !probe->record.data && probe->record.row);
    if (!rc) probe->next++;
    return rc;
}

/* Whether more of the source's fields are wanted than its last block was loaded with. */
static bool wants_more(hr_chain *chain)
{
    hr_probe *probe = chain->probe;
    const hr_binder *binder = &chain->binder;
    if (!probe->wanted) return false;
    int fields = chain->request.source->field_count;
    bool more = false;
    for (int slot = 0; slot < fields; slot++) {
        more |= binder->is_read[slot] && !probe->wanted[slot];
        probe->wanted[slot] |= binder->is_read[slot];
    }
    for (int i = 0; probe->takes_live && i < binder->live_count; i++) {
        if (binder->live[i] >= fields) continue;
        more |= !probe->wanted[binder->live[i]];
        probe->wanted[binder->live[i]] = true;
    }
    return more;
}

static hr_status go_to_record(hr_chain *chain, int64_t index, hr_error *err)
{
    hr_probe *probe = chain->probe;
    if (wants_more(chain) || index < probe->next - 1) {
        hr_cursor_close(&probe->cursor);
        probe->next = 0;
    }
    while (probe->next <= index) {
        hr_status rc = next_record(probe, err);
        if (!rc) continue;
        hr_cursor_close(&probe->cursor);
        probe->next = 0;
        return rc;
    }
    return HR_OK;
}

/* HR_DROP if the record that was read last gives no sample. */
static hr_status run_steps(hr_chain *chain, hr_error *err)
{
    hr_probe *probe = chain->probe;
    if (!probe->runner || probe->runner->step_count != chain->binder.step_count) {
        hr_sample_runner_free(probe->runner);
        probe->runner = hr_sample_runner_create(chain);
        if (!probe->runner) return hr_no_memory(err);
        probe->runner->finish = keep_first;
    }
    hr_arena_reset(&probe->sample.scratch);
    probe->found = false;
    uint64_t key = hr_epoch_key(chain->request.seed, 0, HR_FOR_SAMPLES);
    hr_status rc = hr_sample_runner_parse(probe->runner, &probe->record, key, err);
    probe->sample.record = &probe->record;
    probe->sample.file_context = probe->runner->sample.file_context;
    probe->sample.id = probe->runner->sample.id;
    if (rc) return rc;
    return probe->found ? HR_OK : HR_DROP;
}

static hr_status run_record(hr_chain *chain, int64_t index, hr_error *err)
{
    hr_status rc = go_to_record(chain, index, err);
    return rc ? rc : run_steps(chain, err);
}

static hr_status probe_for_step(hr_binder *binder, int64_t index, const hr_sample **sample,
                                hr_error *err)
{
    hr_chain *chain = binder->compiler;
    *sample = &chain->probe->sample;
    return index < MOST_PROBES || binder->probes_all ? run_record(chain, index, err) : HR_END;
}

/* A stream gives the subset's records in its own order, and a list for it ascends. */
static hr_status go_to_subset_record(hr_chain *chain, int64_t number, hr_error *err)
{
    hr_probe *probe = chain->probe;
    const hr_selection *whole = chain->request.whole;
    const int64_t *list = whole->indices.items;
    if (!number) {
        wants_more(chain);
        hr_cursor_close(&probe->cursor);
    }
    /* A later probe by index must start over. */
    probe->next = INT64_MAX;
    if (whole->source->access != HR_STREAMS) {
        int64_t index = list ? list[number] : hr_split_record(&whole->split, number);
        return hr_cursor_fetch(&probe->cursor, index, &probe->record, err);
    }
    for (;;) {
        hr_status rc = hr_cursor_next(&probe->cursor, &probe->record, err);
        if (rc) return rc;
        int64_t index = hr_record_index(&probe->record);
        if (list ? index == list[number] : hr_split_has(&whole->split, index)) return HR_OK;
    }
}

static hr_status probe_epoch(hr_binder *binder, int64_t number, const hr_sample **sample,
                             hr_error *err)
{
    hr_chain *chain = binder->compiler;
    const hr_source *source = chain->request.source;
    const hr_selection *whole = chain->request.whole;
    *sample = &chain->probe->sample;
    /* An empty list stands for a sampler, which may draw any record. */
    bool takes_subset = whole && (whole->split.given || whole->indices.count);
    bool jumps = takes_subset && source->access != HR_STREAMS && !whole->indices.ascends;
    if (number >= (jumps || source->reads_once ? MOST_PROBES : MOST_EPOCH_PROBES)) return HR_END;
    if (!takes_subset) return run_record(chain, number, err);
    if (number >= hr_selection_total(whole)) return HR_END;
    hr_status rc = go_to_subset_record(chain, number, err);
    return rc ? rc : run_steps(chain, err);
}

static void blame(hr_binder *binder, hr_error *err)
{
    const hr_chain *chain = binder->compiler;
    hr_probe *probe = chain->probe;
    if (probe->next) hr_source_blame(probe->cursor.source, &probe->record, err);
}

hr_status hr_probe_first_sample(hr_chain *chain, const hr_sample **sample, const hr_record **record,
                                hr_error *err)
{
    hr_error first = {0}, latest;
    chain->probe->takes_live = true;
    *sample = &chain->probe->sample;
    *record = &chain->probe->record;
    chain->binder.steps[chain->binder.step_count].first_output = chain->binder.slot_count;
    for (int64_t index = 0, failures = 0; failures < MOST_PROBES || chain->request.skips; index++) {
        hr_status rc = run_record(chain, index, &latest);
        if (rc == HR_OK) return HR_OK;
        if (rc == HR_END) break;
        if (rc == HR_DROP) continue;
        if (rc != HR_EDATA) return hr_error_copy(err, &latest);
        if (!failures) first = latest;
        failures++;
    }
    return first.status ? hr_error_copy(err, &first) : HR_END;
}

hr_status hr_probe_any_sample(hr_chain *chain, hr_error *err)
{
    const hr_sample *sample;
    const hr_record *record;
    /* A fresh probe, since the last one's runner lacks the fields that were added after it. */
    hr_status rc = hr_probe_begin(chain, err);
    if (!rc) rc = hr_probe_first_sample(chain, &sample, &record, err);
    hr_probe_end(chain);
    return rc;
}

static hr_status count_source(hr_binder *binder, hr_error *err)
{
    hr_chain *chain = binder->compiler;
    /* The records that were probed so far have no index. */
    hr_status rc = hr_probe_begin(chain, err);
    return rc ? rc : hr_source_count(chain->request.source, chain->request.origin->pool, err);
}

hr_status hr_probe_begin(hr_chain *chain, hr_error *err)
{
    hr_probe_end(chain);
    chain->probe = hr_calloc(1, sizeof *chain->probe);
    if (!chain->probe) return hr_no_memory(err);
    hr_source *source = chain->request.source;
    /* A column of such a source is dear to load, most of all over a network. */
    if (source->clusters) {
        chain->probe->wanted = hr_calloc((size_t)source->field_count, sizeof(bool));
        if (!chain->probe->wanted) return hr_no_memory(err);
    }
    chain->probe->cursor = (hr_cursor){.source = source, .wanted = chain->probe->wanted};
    chain->probe->sample.fields = chain->binder.fields;
    chain->binder.compiler = chain;
    chain->binder.probe = probe_for_step;
    chain->binder.probe_epoch = probe_epoch;
    chain->binder.blame = blame;
    chain->binder.count_source = count_source;
    return HR_OK;
}

void hr_probe_end(hr_chain *chain)
{
    hr_probe *probe = chain->probe;
    chain->probe = NULL;
    if (!probe) return;
    hr_sample_runner_free(probe->runner);
    hr_cursor_close(&probe->cursor);
    hr_arena_free(&probe->sample.scratch);
    hr_free(probe->wanted);
    hr_free(probe);
}

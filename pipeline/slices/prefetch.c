#include "pipeline/slices/prefetch.h"

#include "pipeline/chain/partners.h"

#define PAGE_BYTES 4096

static bool prepare(hr_prefetcher *prefetcher, hr_source *source)
{
    size_t slots = (size_t)source->field_count;
    hr_sample *sample = &prefetcher->sample;
    prefetcher->cursor.source = source;
    sample->fields = source->fields;
    if (!sample->values) sample->values = hr_calloc(slots, sizeof(hr_value));
    if (!sample->sinks) sample->sinks = hr_calloc(slots, sizeof(hr_sink *));
    return sample->values && sample->sinks;
}

/* A value may only point into a mapped file, which is not read until its pages are. */
static void touch_pages(const hr_value *value)
{
    const volatile uint8_t *bytes = value->data;
    for (size_t at = 0; at < value->size; at += PAGE_BYTES) (void)bytes[at];
    if (value->size) (void)bytes[value->size - 1];
}

static hr_status read_record(hr_prefetcher *prefetcher, const hr_record *record, int64_t *bytes,
                             hr_error *err)
{
    hr_source *source = prefetcher->cursor.source;
    hr_sample *sample = &prefetcher->sample;
    if (record->block) {
        *bytes += (int64_t)record->block->bytes.size;
        return HR_OK;
    }
    hr_arena_reset(&sample->scratch);
    hr_status rc = hr_source_read(source, record, sample, 0, err);
    if (rc) return rc == HR_EDATA ? HR_OK : rc;
    for (int slot = 0; slot < source->field_count; slot++) {
        touch_pages(&sample->values[slot]);
        *bytes += (int64_t)sample->values[slot].size;
    }
    return HR_OK;
}

/* Reads a record, and the files that it names. */
static hr_status read_all(hr_prefetcher *prefetcher, const hr_chain *chain, const hr_record *record,
                          uint64_t key, int64_t *bytes, hr_error *err)
{
    if (chain->names_files)
        return hr_file_fetcher_fetch(&prefetcher->files, chain, record, key, bytes, err);
    return read_record(prefetcher, record, bytes, err);
}

static bool is_spared(const hr_chain *chain, int64_t index)
{
    return !chain->names_files && hr_recall_holds(chain->recall, index);
}

static hr_status read_with_partners(hr_prefetcher *prefetcher, const hr_chain *chain,
                                    hr_record record, int64_t epoch, uint64_t key, int64_t *bytes,
                                    hr_error *err)
{
    int64_t partners[HR_MOST_PARTNERS];
    int count = hr_partners_foresee(chain, &record, epoch, key, partners);
    hr_status rc = read_all(prefetcher, chain, &record, key, bytes, err);
    for (int i = 0; !rc && i < count; i++) {
        if (is_spared(chain, partners[i])) continue;
        rc = hr_cursor_fetch(&prefetcher->cursor, partners[i], &record, err);
        if (!rc) rc = read_all(prefetcher, chain, &record, key, bytes, err);
    }
    return rc;
}

hr_status hr_prefetch_slice(hr_prefetcher *prefetcher, const hr_workload *workload,
                            const hr_order_slice *slice, int64_t *bytes, hr_error *err)
{
    const hr_selection *selection = workload->selection;
    const hr_chain *chain = workload->chain;
    if (!prepare(prefetcher, selection->source)) return hr_no_memory(err);
    int64_t epoch = slice->start.epoch, stride = workload->batching->stride;
    uint64_t key = hr_epoch_key(selection->seed, epoch, HR_FOR_SAMPLES);
    int64_t offset = hr_to_own_position(workload->batching, slice->start.records);
    hr_status rc = HR_OK;
    for (; !rc && offset < slice->count; offset += stride) {
        uint64_t round = 0;
        int64_t index = slice->records ? slice->records[offset].offset
                                       : hr_order_slice_index(slice, selection, offset, &round);
        if (is_spared(chain, index)) continue;
        hr_record record;
        if (slice->records && chain->names_files)
            record = slice->records[offset];
        else
            rc = hr_cursor_fetch(&prefetcher->cursor, index, &record, err);
        if (!rc)
            rc = read_with_partners(prefetcher, chain, record, epoch,
                                    round ? hr_key(key, round) : key, bytes, err);
    }
    return rc;
}

void hr_prefetcher_trim(hr_prefetcher *prefetcher)
{
    hr_arena_free(&prefetcher->sample.scratch);
    hr_file_fetcher_trim(&prefetcher->files);
}

void hr_prefetcher_free(hr_prefetcher *prefetcher)
{
    hr_prefetcher_trim(prefetcher);
    hr_file_fetcher_free(&prefetcher->files);
    hr_cursor_close(&prefetcher->cursor);
    hr_free(prefetcher->sample.values);
    hr_free(prefetcher->sample.sinks);
}

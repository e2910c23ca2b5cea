#include "pipeline/engine/prefetch.h"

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

static hr_status read_record(hr_prefetcher *prefetcher, int64_t index, int64_t *bytes,
                             hr_error *err)
{
    hr_source *source = prefetcher->cursor.source;
    hr_sample *sample = &prefetcher->sample;
    hr_record record;
    hr_status rc = hr_cursor_fetch(&prefetcher->cursor, index, &record, err);
    if (rc) return rc;
    if (record.block) {
        *bytes += (int64_t)record.block->bytes.size;
        return HR_OK;
    }
    hr_arena_reset(&sample->scratch);
    rc = hr_source_read(source, &record, sample, 0, err);
    if (rc) return rc == HR_EDATA ? HR_OK : rc;
    for (int slot = 0; slot < source->field_count; slot++) {
        touch_pages(&sample->values[slot]);
        *bytes += (int64_t)sample->values[slot].size;
    }
    return HR_OK;
}

static hr_status read_named_files(hr_prefetcher *prefetcher, const hr_workload *workload,
                                  const hr_order_slice *slice, int64_t offset, int64_t *bytes,
                                  hr_error *err)
{
    const hr_selection *selection = workload->selection;
    uint64_t key = hr_epoch_key(selection->seed, slice->start.epoch, HR_FOR_SAMPLES), round = 0;
    hr_record record;
    if (slice->records) {
        record = slice->records[offset];
    } else {
        int64_t index = hr_order_slice_index(slice, selection, offset, &round);
        hr_status rc = hr_cursor_fetch(&prefetcher->cursor, index, &record, err);
        if (rc) return rc;
    }
    return hr_file_fetcher_fetch(&prefetcher->files, workload->chain, &record,
                                 round ? hr_key(key, round) : key, bytes, err);
}

hr_status hr_prefetch_slice(hr_prefetcher *prefetcher, const hr_workload *workload,
                            const hr_order_slice *slice, int64_t *bytes, hr_error *err)
{
    const hr_selection *selection = workload->selection;
    if (!prepare(prefetcher, selection->source)) return hr_no_memory(err);
    int64_t stride = workload->batching->stride;
    int64_t first = hr_to_own_position(workload->batching, slice->start.records);
    for (int64_t offset = first; offset < slice->count; offset += stride) {
        if (workload->chain->names_files) {
            hr_status rc = read_named_files(prefetcher, workload, slice, offset, bytes, err);
            if (rc) return rc;
            continue;
        }
        uint64_t round;
        int64_t index = slice->records ? slice->records[offset].offset
                                       : hr_order_slice_index(slice, selection, offset, &round);
        if (hr_recall_holds(workload->chain->recall, index)) continue;
        hr_status rc = read_record(prefetcher, index, bytes, err);
        if (rc) return rc;
    }
    return HR_OK;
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

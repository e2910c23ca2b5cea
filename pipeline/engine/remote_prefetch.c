#include "pipeline/engine/remote_prefetch.h"

static bool prepare(hr_scout *scout, hr_source *source)
{
    size_t slots = (size_t)source->field_count;
    hr_sample *sample = &scout->sample;
    scout->cursor.source = source;
    sample->fields = source->fields;
    if (!sample->values) sample->values = hr_calloc(slots, sizeof(hr_value));
    if (!sample->sinks) sample->sinks = hr_calloc(slots, sizeof(hr_sink *));
    return sample->values && sample->sinks;
}

static hr_status read_record(hr_scout *scout, int64_t index, int64_t *bytes, hr_error *err)
{
    hr_source *source = scout->cursor.source;
    hr_record record;
    hr_status rc = hr_cursor_fetch(&scout->cursor, index, &record, err);
    if (!rc && record.block) *bytes += (int64_t)record.block->bytes.size;
    if (rc || record.block) return rc;
    rc = hr_source_read(source, &record, &scout->sample, 0, err);
    for (int slot = 0; !rc && slot < source->field_count; slot++)
        *bytes += (int64_t)scout->sample.values[slot].size;
    /* There are too many scouts for each to keep room for the largest record. */
    hr_arena_free(&scout->sample.scratch);
    return rc == HR_EDATA ? HR_OK : rc;
}

hr_status hr_scout_read(hr_scout *scout, const hr_workload *workload, const hr_order_slice *slice,
                        int64_t *bytes, hr_error *err)
{
    const hr_selection *selection = workload->selection;
    if (!prepare(scout, selection->source)) return hr_no_memory(err);
    int64_t stride = HR_MAX(workload->batching->world_size, 1);
    int64_t offset = (workload->batching->rank + stride - slice->start.records % stride) % stride;
    hr_status rc = HR_OK;
    for (uint64_t round; offset < slice->count && !rc; offset += stride) {
        int64_t index = slice->records ? slice->records[offset].offset
                                       : hr_order_slice_index(slice, selection, offset, &round);
        if (!workload->chain->cache || !hr_cache_holds(workload->chain->cache, index))
            rc = read_record(scout, index, bytes, err);
    }
    return rc;
}

void hr_scout_free(hr_scout *scout)
{
    hr_cursor_close(&scout->cursor);
    hr_free(scout->sample.values);
    hr_free(scout->sample.sinks);
}

/* One sample on its way through a chain. Each field has a slot, which one step writes once. */
#pragma once

#include "core/base/arena.h"
#include "core/base/buf.h"
#include "core/base/bytes.h"
#include "core/random/rng.h"
#include "core/step/field.h"

typedef struct hr_value {
    /* Perhaps unaligned, as when it lies in a file. HR_PAD readable bytes follow ragged values. */
    const void *data;
    size_t size; /* in bytes */
    int64_t shape[HR_MAX_RANK];
    /* The field's lod_levels - 1 levels within the sample, outermost first. The parser sets them,
     * in memory from hr_sample_scratch(). */
    hr_offsets inner[HR_MAX_LOD - 1];
    /* What its step tells later ones about it, such as an image's transform. It is set only where
     * one of them has asked at bind time, and never reaches a batch, a probe or a cache. */
    const void *companion;
} hr_value;

/* Where a field that reaches the batch is best written: after the rows so far. */
typedef struct hr_sink {
    hr_buf rows;
    bool borrowed; /* `rows` is a piece of a batch, and cannot grow */
} hr_sink;

typedef struct hr_slots {
    const int *items;
    int count;
} hr_slots;

typedef struct hr_sample hr_sample;
struct hr_sample {
    const hr_field *fields; /* by slot */
    hr_value *values;       /* by slot */
    hr_sink **sinks;        /* by slot; NULL for a field that a later step replaces */
    hr_arena scratch;       /* emptied between records */
    uint64_t key;           /* of seed, epoch and sample id */
    uint64_t id;            /* of its record, the same in every epoch */
    const struct hr_record *record;
    const void *file_context;  /* of its file's hr_text_layout, or NULL */
    const bool *takes_missing; /* by slot, for hr_sample_set_missing(); may be NULL */
    hr_status (*emit)(hr_sample *sample, hr_error *err);
    const bool *wanted; /* by slot; NULL for all */
    bool is_delivered;  /* false in a probe or a pass of its own, which a step should not count */
};

/* False in a pass that collects other fields, such as the labels. A source may then leave this slot
 * as it is, and so spare reading a file. */
static inline bool hr_sample_wants(const hr_sample *sample, int slot)
{
    return !sample->wanted || sample->wanted[slot];
}

static inline const hr_value *hr_sample_input(const hr_sample *sample, int slot)
{
    return &sample->values[slot];
}

static inline hr_bytes hr_sample_bytes(const hr_sample *sample, int slot)
{
    return (hr_bytes){sample->values[slot].data, sample->values[slot].size};
}

/* Makes `data` the slot's value, without copying; it must last until the sample is done. `shape`
 * must be valid, and may be NULL if the field is fixed. */
static inline void hr_sample_view(hr_sample *sample, int slot, const void *data,
                                  const int64_t *shape)
{
    const hr_field *field = &sample->fields[slot];
    hr_value *value = &sample->values[slot];
    size_t size = hr_item_size(field->dtype);
    if (!shape) shape = field->shape;
    for (int d = 0; d < field->rank; d++) size *= (size_t)(value->shape[d] = shape[d]);
    value->data = data;
    value->size = size;
}

static inline void hr_sample_view_bytes(hr_sample *sample, int slot, const void *data, size_t size)
{
    hr_value *value = &sample->values[slot];
    value->data = data;
    value->size = size;
    value->shape[0] = (int64_t)size;
}

/* Memory for the slot's value, aligned for its type: the batch itself, where the field ends up
 * there. Nothing may be written past its end. `shape` is as for hr_sample_view(). NULL when out of
 * memory. */
static inline void *hr_sample_output(hr_sample *sample, int slot, const int64_t *shape)
{
    hr_sample_view(sample, slot, NULL, shape);
    hr_value *value = &sample->values[slot];
    hr_sink *sink = sample->sinks[slot];
    bool fits = sink && (!sink->borrowed || value->size <= sink->rows.capacity - sink->rows.size);
    void *memory = fits ? hr_buf_room(&sink->rows, value->size)
                        : hr_arena_alloc(&sample->scratch, value->size);
    value->data = memory;
    return memory;
}

/* Shortens dimension 0 of a value, after hr_sample_output() was given an upper bound. */
static inline void hr_sample_trim(hr_sample *sample, int slot, int64_t length)
{
    hr_value *value = &sample->values[slot];
    value->shape[0] = length;
    hr_sample_view(sample, slot, value->data, value->shape);
}

/* Lasts until the sample is done. NULL when out of memory. */
static inline void *hr_sample_scratch(hr_sample *sample, size_t size)
{
    return hr_arena_alloc(&sample->scratch, size);
}

/* The sample's random numbers for a step, whose `rng_id` hr_bind_rng_id() gave. Frozen: all random
 * steps depend on this key. */
static inline hr_rng hr_sample_rng(const hr_sample *sample, int rng_id)
{
    return (hr_rng){hr_key(sample->key, (uint64_t)rng_id)};
}

/* For a step that called hr_bind_emits(): sends the outputs as they stand through the rest of the
 * chain. The step sets all of its outputs before each call, returns a failure as it is, and returns
 * HR_DROP after the last. If a record fails, none of its samples is kept. */
static inline hr_status hr_sample_emit(hr_sample *sample, hr_error *err)
{
    return sample->emit(sample, err);
}

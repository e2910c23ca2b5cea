#include "readers/parquet/file/items.h"

#include "core/base/span.h"
#include "readers/parquet/file/numbers.h"

#define VIEWS 256
/* A string of at most this size is copied with two moves, and what follows it is overwritten. */
#define SHORT_BYTES 32

static hr_status look_up(const hr_items *self, size_t count, size_t size, void *to, hr_error *err)
{
    hr_item_table table = {self->dictionary->values.data, size, self->dictionary->stored_size};
    if (self->as_spans)
        table = (hr_item_table){self->dictionary->spans.data, size, sizeof(hr_span)};
    return hr_runs_look_up(&self->values->runs, count, &table, to)
               ? HR_OK
               : hr_values_damaged(self->values, err);
}

static hr_status read_whole(const hr_items *self, size_t count, void *to, hr_error *err)
{
    if (hr_values_are_indices(self->values))
        return look_up(self, count, self->column->item_size, to, err);
    return hr_parquet_read_numbers(self->column, self->values, count, to, err);
}

static hr_status read_numbers(const hr_items *self, size_t count, uint8_t *to, hr_error *err)
{
    if (self->size == self->column->item_size) return read_whole(self, count, to, err);
    if (hr_values_are_indices(self->values) && self->dictionary->stored_size <= self->size)
        return look_up(self, count, self->size, to, err);
    uint8_t whole[HR_ITEM_BATCH * sizeof(uint64_t)];
    for (size_t step; count; count -= step, to += step * self->size) {
        step = HR_MIN(count, HR_ITEM_BATCH);
        hr_status rc = read_whole(self, step, whole, err);
        if (rc) return rc;
        if (!self->kernels->narrow(whole, step, to)) return HR_END;
    }
    return HR_OK;
}

static hr_status read_spans(const hr_items *self, size_t count, void *to, hr_error *err)
{
    if (!hr_values_are_indices(self->values)) return HR_END;
    return look_up(self, count, sizeof(hr_span), to, err);
}

static hr_status view_strings(const hr_items *self, size_t *count, hr_bytes *to, hr_error *err)
{
    if (!hr_values_are_indices(self->values)) return hr_values_view(self->values, count, to, err);
    uint32_t indices[VIEWS];
    if (!hr_runs_read(&self->values->runs, *count, indices))
        return hr_values_damaged(self->values, err);
    const hr_span *spans = HR_BUF_ITEMS(self->dictionary->spans, hr_span);
    const uint8_t *text = self->dictionary->values.data;
    for (size_t i = 0; i < *count; i++) to[i] = hr_span_bytes(text, spans[indices[i]]);
    return HR_OK;
}

/* Appends the bytes of `count` strings, and writes where each ends. */
static hr_status read_strings(const hr_items *self, size_t count, int64_t *ends, hr_error *err)
{
    hr_buf *values = &self->into->values;
    hr_bytes views[VIEWS];
    for (size_t step; count; count -= step, ends += step) {
        step = HR_MIN(count, VIEWS);
        hr_status rc = view_strings(self, &step, views, err);
        if (rc) return rc;
        size_t total = 0, size = values->size;
        for (size_t i = 0; i < step; i++) total += views[i].size;
        if (!hr_items_fit(self, total)) return HR_END;
        if (!hr_buf_room(values, total + SHORT_BYTES)) return hr_no_memory(err);
        uint8_t *to = values->data;
        for (size_t i = 0; i < step; i++) {
            if (views[i].size <= SHORT_BYTES)
                memcpy(to + size, views[i].data, SHORT_BYTES);
            else
                memcpy(to + size, views[i].data, views[i].size);
            size += views[i].size;
            ends[i] = (int64_t)size;
        }
        values->size = size;
    }
    return HR_OK;
}

static bool has_strings(const hr_items *self)
{
    return self->column->conversion == HR_PARQUET_BYTES && !self->as_spans;
}

/* Counts `count` more items: the ends of strings, or the numbers themselves. */
static hr_status extend(const hr_items *self, size_t count, void **room, hr_error *err)
{
    size_t size = count * (has_strings(self) ? sizeof(int64_t) : self->size);
    if (!hr_items_fit(self, size)) return HR_END;
    hr_gathered *into = self->into;
    *room = hr_buf_extend(
        has_strings(self) ? &into->lod[self->column->lod_levels - 1] : &into->values, size);
    return *room ? HR_OK : hr_no_memory(err);
}

hr_status hr_items_add_values(const hr_items *self, size_t count, hr_error *err)
{
    if (self->column->conversion == HR_PARQUET_ALL_NULL)
        return hr_items_add_nulls(self, count, err);
    void *to;
    hr_status rc = extend(self, count, &to, err);
    if (rc) return rc;
    if (self->as_spans) return read_spans(self, count, to, err);
    return has_strings(self) ? read_strings(self, count, to, err)
                             : read_numbers(self, count, to, err);
}

hr_status hr_items_add_nulls(const hr_items *self, size_t count, hr_error *err)
{
    hr_gathered *into = self->into;
    size_t first = into->values.size, size = self->size;
    void *to;
    hr_status rc = extend(self, count, &to, err);
    if (rc) return rc;
    if (has_strings(self)) {
        for (size_t i = 0; i < count; i++) ((int64_t *)to)[i] = (int64_t)first;
        return HR_OK;
    }
    for (size_t i = 0; i < count; i++) memcpy((uint8_t *)to + i * size, &into->fill, size);
    if (into->has_fill) return HR_OK;
    if (!hr_items_fit(self, count * sizeof(int64_t))) return HR_END;
    int64_t *nulls = hr_buf_extend(&into->nulls, count * sizeof *nulls);
    if (!nulls) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) nulls[i] = (int64_t)(first + i * size);
    return HR_OK;
}

/* Nulls come at random, so these loops have no branch. */

/* `dense` has the fill as its item 0, and then the values. */
HR_INLINE void spread_sized(const uint8_t *dense, const uint8_t *definitions, uint8_t greatest,
                            size_t count, size_t size, uint8_t *to)
{
    size_t taken = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        size_t is_value = definitions[i] == greatest;
        taken += is_value;
        memcpy(to + i * size, dense + (taken & -is_value) * size, size);
    }
}

static void spread(const uint8_t *dense, const uint8_t *definitions, uint8_t greatest, size_t count,
                   size_t size, uint8_t *to)
{
    switch (size) {
    case 1: spread_sized(dense, definitions, greatest, count, 1, to); break;
    case 2: spread_sized(dense, definitions, greatest, count, 2, to); break;
    case 4: spread_sized(dense, definitions, greatest, count, 4, to); break;
    default: spread_sized(dense, definitions, greatest, count, 8, to);
    }
}

static hr_status note_nulls(const hr_items *self, const uint8_t *definitions, size_t count,
                            hr_error *err)
{
    size_t size = self->size, first = self->into->values.size - count * size;
    int64_t *nulls = hr_buf_room(&self->into->nulls, count * sizeof *nulls);
    if (!nulls) return hr_no_memory(err);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        nulls[found] = (int64_t)(first + i * size);
        found += definitions[i] != self->column->max_definition;
    }
    self->into->nulls.size += found * sizeof *nulls;
    return HR_OK;
}

static hr_status add_mixed(const hr_items *self, const uint8_t *definitions, size_t count,
                           size_t values, hr_error *err)
{
    uint8_t greatest = (uint8_t)self->column->max_definition;
    int64_t dense[1 + HR_ITEM_BATCH];
    void *to;
    hr_status rc = extend(self, count, &to, err);
    if (rc) return rc;
    if (has_strings(self)) {
        /* A null ends where the string before it does. */
        dense[0] = (int64_t)self->into->values.size;
        rc = read_strings(self, values, dense + 1, err);
        for (size_t i = 0, taken = 0; i < count && !rc; i++)
            ((int64_t *)to)[i] = dense[taken += definitions[i] == greatest];
        return rc;
    }
    size_t size = self->size;
    dense[0] = (int64_t)self->into->fill;
    rc = read_numbers(self, values, (uint8_t *)dense + size, err);
    if (rc) return rc;
    spread((const uint8_t *)dense, definitions, greatest, count, size, to);
    return self->into->has_fill ? HR_OK : note_nulls(self, definitions, count, err);
}

hr_status hr_items_add(const hr_items *self, const uint8_t *definitions, size_t count,
                       hr_error *err)
{
    uint8_t greatest = (uint8_t)self->column->max_definition;
    uint16_t values = 0;
    for (size_t i = 0; i < count; i++) values += definitions[i] == greatest;
    if (self->as_spans && values < count) return HR_END;
    if (!values || self->column->conversion == HR_PARQUET_ALL_NULL)
        return hr_items_add_nulls(self, count, err);
    return values == count ? hr_items_add_values(self, count, err)
                           : add_mixed(self, definitions, count, values, err);
}

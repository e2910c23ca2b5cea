/* Cutting and joining tensors along dimension 0, with their LoD. */
#include "core/tensor/packed_batch.h"
#include "executor/runtime/items.h"

#include <headrace/device.h>

static int64_t rows_of(const hr_tensor *tensor)
{
    return tensor->rank ? tensor->shape[0] : 1;
}

int64_t hr_tensor_samples(const hr_tensor *tensor)
{
    return tensor->lod_levels ? (int64_t)tensor->lod[0].count - 1 : rows_of(tensor);
}

hr_status hr_tensor_slice(const hr_tensor *whole, int64_t first, int64_t end, hr_buf *offsets,
                          hr_tensor *slice, hr_error *err)
{
    *slice = *whole;
    memset(slice->device_lod, 0, sizeof slice->device_lod);
    size_t most = 0;
    for (int level = 0; level < whole->lod_levels; level++) most += whole->lod[level].count;
    int64_t *rebased = hr_buf_room(offsets, most * sizeof *rebased);
    if (!rebased) return hr_no_memory(err);
    for (int level = 0; level < whole->lod_levels; level++) {
        const int64_t *items = whole->lod[level].items;
        slice->lod[level] = (hr_offsets){rebased, (size_t)(end - first) + 1};
        for (int64_t i = first; i <= end; i++) *rebased++ = items[i] - items[first];
        first = items[first];
        end = items[end];
    }
    slice->shape[0] = 1;
    size_t skipped = (size_t)first * hr_tensor_bytes(slice);
    if (skipped) slice->data = (uint8_t *)whole->data + skipped;
    slice->shape[0] = end - first;
    return HR_OK;
}

static hr_status check_joinable(const hr_tensor *first, const hr_tensor *other, hr_error *err)
{
    hr_tensor pattern = *first;
    pattern.shape[0] = -1;
    if (other->dtype == first->dtype && other->lod_levels == first->lod_levels &&
        hr_same_shape(&pattern, other) && !other->device)
        return HR_OK;
    if (other->device) return hr_fail(err, HR_EINVAL, "cannot join tensors on a device");
    return hr_fail(err, HR_EDATA, "cannot join %s and %s along dimension 0",
                   hr_type_text(first).text, hr_type_text(other).text);
}

static void join_lod(hr_tensor *joined, const hr_tensor *const *parts, size_t count, int64_t *items)
{
    for (int level = 0; level < joined->lod_levels; level++) {
        size_t used = 1;
        items[0] = 0;
        for (size_t p = 0; p < count; p++) {
            hr_offsets lod = parts[p]->lod[level];
            int64_t base = items[used - 1];
            for (size_t i = 1; i < lod.count; i++) items[used++] = base + lod.items[i];
        }
        joined->lod[level] = (hr_offsets){items, used};
        items += used;
    }
}

hr_status hr_variable_join(hr_variable *joined, const hr_tensor *const *parts, size_t count,
                           hr_buf *offsets, hr_error *err)
{
    hr_tensor like = *parts[0];
    like.rank = HR_MAX(like.rank, 1);
    like.shape[0] = 0;
    size_t most = 0;
    for (size_t p = 0; p < count; p++) {
        hr_status status = check_joinable(parts[0], parts[p], err);
        if (status) return status;
        like.shape[0] += rows_of(parts[p]);
        for (int level = 0; level < like.lod_levels; level++) most += parts[p]->lod[level].count;
    }
    int64_t *items = hr_buf_room(offsets, most * sizeof *items);
    if (!items) return hr_no_memory(err);
    join_lod(&like, parts, count, items);
    hr_status status = hr_variable_shape(joined, &like, false, err);
    uint8_t *at = joined->tensor.data;
    for (size_t p = 0; !status && p < count; p++) {
        size_t size = hr_tensor_bytes(parts[p]);
        if (size) at = mempcpy(at, parts[p]->data, size);
    }
    return status;
}

void hr_join_room_free(hr_join_room *room)
{
    hr_buf_free(&room->tensors);
    hr_buf_free(&room->offsets);
    hr_arena_free(&room->samples);
}

static hr_status bring_to_host(hr_batch **part, hr_error *err)
{
    if (!(*part)->field_count || !(*part)->tensors->device) return HR_OK;
    hr_batch *host = NULL;
    hr_status status = hr_batch_to_host(*part, &host, err);
    if (status) return status;
    hr_batch_release(*part);
    *part = host;
    return HR_OK;
}

static hr_status add_sample(hr_join_room *room, const hr_tensor *whole, int64_t index,
                            hr_error *err)
{
    hr_tensor *sample = hr_arena_alloc(&room->samples, sizeof *sample);
    if (!sample || !hr_buf_append(&room->tensors, &sample, sizeof(hr_tensor *)))
        return hr_no_memory(err);
    hr_status status = hr_tensor_sample(whole, index, &room->samples, sample, err);
    if (status || whole->lod_levels) return status;
    memcpy(sample->shape, whole->shape, sizeof sample->shape);
    sample->rank = whole->rank;
    sample->shape[0] = 1;
    return HR_OK;
}

/* Lists in `room->tensors` what is to be joined for one field. */
static hr_status list_pieces(hr_batch *const *parts, size_t count, int field, bool interleave,
                             hr_join_room *room, hr_error *err)
{
    room->tensors.size = 0;
    hr_arena_reset(&room->samples);
    int64_t most = 0;
    for (size_t p = 0; interleave && p < count; p++) {
        const hr_tensor *tensor = &parts[p]->tensors[field];
        most = HR_MAX(most, hr_tensor_samples(tensor));
        interleave =
            tensor->rank && (tensor->lod_levels || !tensor->shape[0] || hr_tensor_bytes(tensor));
    }
    hr_status status = HR_OK;
    for (int64_t i = 0; interleave && i < most; i++)
        for (size_t p = 0; !status && p < count; p++)
            if (i < hr_tensor_samples(&parts[p]->tensors[field]))
                status = add_sample(room, &parts[p]->tensors[field], i, err);
    if (status || room->tensors.size) return status;
    const hr_tensor **tensors = hr_buf_extend(&room->tensors, count * sizeof(hr_tensor *));
    for (size_t p = 0; tensors && p < count; p++) tensors[p] = &parts[p]->tensors[field];
    return tensors ? HR_OK : hr_no_memory(err);
}

static size_t count_cu_seqlens(hr_batch *const *parts, size_t count, int field)
{
    size_t found = 0;
    for (size_t p = 0; p < count; p++) found += hr_is_cu_seqlens(parts[p], field);
    return found;
}

/* Each part's offsets start from 0, and go on from where those before it end. */
static hr_status join_cu_seqlens(hr_variable *joined, hr_batch *const *parts, size_t count,
                                 int field, hr_error *err)
{
    hr_tensor like = parts[0]->tensors[field];
    like.shape[0] = 1;
    for (size_t p = 0; p < count; p++) like.shape[0] += parts[p]->tensors[field].shape[0] - 1;
    hr_status status = hr_variable_shape(joined, &like, false, err);
    if (status) return status;
    int32_t *last = joined->tensor.data;
    *last = 0;
    for (size_t p = 0; p < count; p++) {
        const hr_tensor *part = &parts[p]->tensors[field];
        const int32_t *offsets = part->data;
        int32_t base = *last;
        for (int64_t i = 1; i < part->shape[0]; i++)
            if (__builtin_add_overflow(base, offsets[i], ++last))
                return hr_fail(err, HR_EINVAL, "a packed batch has at most %d elements", INT32_MAX);
    }
    return HR_OK;
}

static hr_status join_field(hr_variable *joined, hr_batch *const *parts, size_t count, int field,
                            bool interleave, hr_join_room *room, hr_error *err)
{
    size_t offsets = count_cu_seqlens(parts, count, field);
    if (offsets && interleave && count > 1)
        return hr_fail(err, HR_EINVAL,
                       "_cu_seqlens cannot follow rows that are taken in turn; leave it out, or "
                       "join the items with a batch reader");
    if (offsets && offsets < count)
        return hr_fail(err, HR_EDATA, "it is _cu_seqlens in only some of them");
    if (offsets) return join_cu_seqlens(joined, parts, count, field, err);
    hr_status status = list_pieces(parts, count, field, interleave, room, err);
    if (status) return status;
    return hr_variable_join(joined, HR_BUF_ITEMS(room->tensors, const hr_tensor *),
                            HR_BUF_COUNT(room->tensors, hr_tensor *), &room->offsets, err);
}

hr_status hr_items_join(hr_item_pool *pool, hr_buf *list, bool interleave, hr_join_room *room,
                        hr_batch **joined, hr_error *err)
{
    hr_batch **parts = HR_BUF_ITEMS(*list, hr_batch *);
    size_t count = HR_BUF_COUNT(*list, hr_batch *);
    int fields = parts[0]->field_count;
    for (size_t p = 0; p < count; p++) {
        if (parts[p]->field_count != fields)
            return hr_fail(err, HR_EDATA, "cannot join items of %d and %d tensors", fields,
                           parts[p]->field_count);
        hr_status status = bring_to_host(&parts[p], err);
        if (status) return status;
    }
    hr_item *item = hr_item_take(pool, fields, parts[0]->names);
    hr_status status = item ? HR_OK : hr_no_memory(err);
    for (int field = 0; !status && field < fields; field++) {
        status = join_field(&item->values[field], parts, count, field, interleave, room, err);
        if (status) hr_error_prefix(err, "tensor %d of the items", field);
    }
    return hr_item_finish(item, status, joined);
}

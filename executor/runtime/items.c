#include "executor/runtime/items.h"

#include "core/tensor/packed_batch.h"

#include <pthread.h>

/* Known by its address, among the names of an item that has no others. */
static const char lent_name[] = HR_CU_SEQLENS;

struct hr_item_pool {
    hr_object object; /* one reference for its owner, and one for each item in use */
    pthread_mutex_t lock;
    hr_item *idle;
};

static void free_item(hr_item *item)
{
    for (int i = 0; i < item->batch.field_count; i++) hr_variable_free(&item->values[i]);
    hr_free(item);
}

static void destroy_pool(hr_object *object)
{
    hr_item_pool *pool = (hr_item_pool *)object;
    for (hr_item *next; pool->idle; pool->idle = next) {
        next = pool->idle->next;
        free_item(pool->idle);
    }
    pthread_mutex_destroy(&pool->lock);
    hr_free(pool);
}

hr_item_pool *hr_item_pool_create(void)
{
    hr_item_pool *pool = hr_calloc(1, sizeof *pool);
    if (!pool) return NULL;
    pool->object = (hr_object){1, destroy_pool};
    pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

void hr_item_pool_release(hr_item_pool *pool)
{
    hr_object_release((hr_object *)pool);
}

static void give_back(hr_batch *batch)
{
    hr_item *item = (hr_item *)batch;
    hr_item_pool *pool = item->pool;
    for (int i = 0; i < batch->field_count; i++) {
        if (item->values[i].held) hr_variable_clear(&item->values[i]);
        if (item->names[i] == lent_name) item->names[i] = "";
    }
    pthread_mutex_lock(&pool->lock);
    item->next = pool->idle;
    pool->idle = item;
    pthread_mutex_unlock(&pool->lock);
    hr_item_pool_release(pool);
}

static hr_item *new_item(hr_item_pool *pool, int count, const char *const *names)
{
    size_t size = sizeof(hr_item);
    for (int i = 0; i < count; i++)
        size += sizeof(hr_variable) + sizeof(hr_tensor) + sizeof(char *) +
                (names ? strlen(names[i]) : 0) + 1;
    hr_item *item = hr_calloc(1, size);
    if (!item) return NULL;
    item->pool = pool;
    item->values = (hr_variable *)(item + 1);
    hr_tensor *tensors = (hr_tensor *)(item->values + count);
    const char **copies = (const char **)(tensors + count);
    char *text = (char *)(copies + count);
    for (int i = 0; i < count; i++) {
        copies[i] = text;
        text = stpcpy(text, names ? names[i] : "") + 1;
    }
    item->names = copies;
    item->batch =
        (hr_batch){.field_count = count, .names = copies, .tensors = tensors, .destroy = give_back};
    return item;
}

static bool fits(const hr_item *item, int count, const char *const *names)
{
    bool same = item->batch.field_count == count;
    for (int i = 0; same && i < count; i++)
        same = !strcmp(item->batch.names[i], names ? names[i] : "");
    return same;
}

hr_item *hr_item_take(hr_item_pool *pool, int count, const char *const *names)
{
    pthread_mutex_lock(&pool->lock);
    hr_item *item = pool->idle;
    if (item) pool->idle = item->next;
    pthread_mutex_unlock(&pool->lock);
    if (item && !fits(item, count, names)) {
        free_item(item);
        item = NULL;
    }
    if (!item) {
        item = new_item(pool, count, names);
        if (!item) return NULL;
    }
    hr_object_retain(&pool->object);
    atomic_store_explicit(&item->batch.references, 1, memory_order_relaxed);
    return item;
}

hr_status hr_item_set(hr_item *item, int index, const hr_variable *value, hr_fence *fence,
                      hr_error *err)
{
    if (!value->held || value->tensor.device)
        return hr_variable_set(&item->values[index], &value->tensor, false, NULL, fence, err);
    hr_variable_view(&item->values[index], &value->tensor, false, value->held);
    return HR_OK;
}

void hr_item_name_cu_seqlens(hr_item *item, int index)
{
    item->names[index] = lent_name;
}

bool hr_variable_is_cu_seqlens(const hr_variable *value, const char *name)
{
    const hr_batch *held = value->held;
    for (int i = 0; held && i < held->field_count; i++)
        if (held->tensors[i].data == value->tensor.data && hr_is_cu_seqlens(held, i)) return true;
    return hr_may_be_cu_seqlens(name, &value->tensor);
}

/* Offsets belong to no one sample, and are at least one more than the samples. */
static int64_t count_samples(const hr_batch *batch)
{
    for (int i = 0; i < batch->field_count; i++)
        if (!hr_may_be_cu_seqlens(batch->names[i], &batch->tensors[i]))
            return hr_tensor_samples(&batch->tensors[i]);
    return batch->field_count ? batch->tensors->shape[0] - 1 : 0;
}

hr_status hr_item_finish(hr_item *item, hr_status status, hr_batch **batch)
{
    if (status) {
        if (item) hr_batch_release(&item->batch);
        return status;
    }
    *batch = &item->batch;
    for (int i = 0; i < item->batch.field_count; i++)
        item->batch.tensors[i] = item->values[i].tensor;
    item->batch.size = count_samples(&item->batch);
    return HR_OK;
}

void hr_release_items(hr_buf *items)
{
    for (size_t i = 0; i < HR_BUF_COUNT(*items, hr_batch *); i++)
        hr_batch_release(HR_BUF_ITEMS(*items, hr_batch *)[i]);
    items->size = 0;
}

hr_status hr_item_encode(const hr_batch *item, hr_buf *output, hr_error *err)
{
    uint32_t count = (uint32_t)item->field_count;
    hr_status status = hr_buf_append(output, &count, sizeof count) ? HR_OK : hr_no_memory(err);
    for (uint32_t i = 0; !status && i < count; i++)
        status = hr_tensor_encode(&item->tensors[i], output, err);
    return status;
}

hr_status hr_item_decode(hr_item_pool *pool, hr_bytes record, hr_arena *scratch, hr_batch **batch,
                         hr_error *err)
{
    uint32_t count = record.size < sizeof count ? 0 : hr_load_le32(record.data);
    if (!count || count > HR_MAX_ITEM_TENSORS)
        return hr_fail(err, HR_EDATA, "%s is not a list of LoDTensors",
                       hr_quote(record.data, record.size).text);
    record = (hr_bytes){record.data + sizeof count, record.size - sizeof count};
    hr_item *item = hr_item_take(pool, (int)count, NULL);
    hr_status status = item ? HR_OK : hr_no_memory(err);
    for (uint32_t i = 0; !status && i < count; i++) {
        hr_tensor tensor;
        hr_arena_reset(scratch);
        status = hr_tensor_decode(&record, &tensor, scratch, err);
        if (!status) status = hr_variable_set(&item->values[i], &tensor, false, NULL, NULL, err);
        if (status) hr_error_prefix(err, "tensor %u", i);
    }
    if (!status && record.size)
        status = hr_fail(err, HR_EDATA, "%zu bytes follow the last tensor", record.size);
    return hr_item_finish(item, status, batch);
}

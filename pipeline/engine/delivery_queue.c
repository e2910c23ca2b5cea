#include "pipeline/engine/delivery_queue.h"

#include "core/base/invariant.h"

static void discard_from(hr_buf *deliveries, size_t first)
{
    for (size_t i = first; i < HR_BUF_COUNT(*deliveries, hr_delivery); i++)
        hr_delivery_discard(&HR_BUF_ITEMS(*deliveries, hr_delivery)[i]);
    deliveries->size = 0;
}

/* Waiting until more are gone than left keeps the copies few, and their two ranges apart. */
static void close_gap(hr_delivery_queue *queue)
{
    if (queue->taken <= queue->count) return;
    hr_delivery *items = HR_BUF_ITEMS(queue->items, hr_delivery);
    queue->items.size = queue->count * sizeof *items;
    memcpy(items, items + queue->taken, queue->items.size);
    queue->taken = 0;
}

static void find_draft(hr_delivery_queue *queue)
{
    for (; queue->before_draft < queue->count; queue->before_draft++) {
        hr_batch_state state = hr_delivery_queue_at(queue, queue->before_draft)->state;
        if (state == HR_BATCH_DRAFTED) return;
        if (state != HR_NO_BATCH) queue->batches_before_draft++;
    }
}

bool hr_delivery_queue_add(hr_delivery_queue *queue, hr_buf *deliveries)
{
    close_gap(queue);
    if (!hr_buf_append(&queue->items, deliveries->data, deliveries->size)) {
        discard_from(deliveries, 0);
        return false;
    }
    size_t count = HR_BUF_COUNT(*deliveries, hr_delivery);
    for (size_t i = 0; i < count; i++)
        if (HR_BUF_ITEMS(*deliveries, hr_delivery)[i].state != HR_NO_BATCH) queue->batches++;
    queue->count += count;
    deliveries->size = 0;
    find_draft(queue);
    return true;
}

hr_delivery hr_delivery_queue_take(hr_delivery_queue *queue)
{
    HR_INVARIANT(hr_delivery_queue_can_take(queue));
    hr_delivery first = *hr_delivery_queue_at(queue, 0);
    hr_delivery_count(&first);
    queue->taken++;
    queue->first_number++;
    queue->count--;
    queue->before_draft--;
    if (first.state != HR_NO_BATCH) {
        queue->batches--;
        queue->batches_before_draft--;
    }
    return first;
}

uint64_t hr_delivery_queue_claim(hr_delivery_queue *queue, hr_delivery *claimed)
{
    HR_INVARIANT(hr_delivery_queue_has_draft(queue));
    uint64_t number = queue->first_number + queue->before_draft;
    hr_delivery *delivery = hr_delivery_queue_at(queue, queue->before_draft);
    *claimed = *delivery;
    *delivery = (hr_delivery){.state = HR_BATCH_COLLATING};
    find_draft(queue);
    return number;
}

void hr_delivery_queue_return(hr_delivery_queue *queue, uint64_t number,
                              const hr_delivery *collated)
{
    hr_delivery *delivery = hr_delivery_queue_at(queue, (size_t)(number - queue->first_number));
    HR_INVARIANT(delivery->state == HR_BATCH_COLLATING);
    *delivery = *collated;
}

void hr_delivery_queue_clear(hr_delivery_queue *queue)
{
    discard_from(&queue->items, queue->taken);
    *queue = (hr_delivery_queue){.items = queue->items};
}

void hr_delivery_queue_free(hr_delivery_queue *queue)
{
    hr_delivery_queue_clear(queue);
    hr_buf_free(&queue->items);
}

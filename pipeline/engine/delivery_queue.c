#include "pipeline/engine/delivery_queue.h"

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

bool hr_delivery_queue_add(hr_delivery_queue *queue, hr_buf *deliveries)
{
    close_gap(queue);
    if (!hr_buf_append(&queue->items, deliveries->data, deliveries->size)) {
        discard_from(deliveries, 0);
        return false;
    }
    size_t count = HR_BUF_COUNT(*deliveries, hr_delivery);
    for (size_t i = 0; i < count; i++)
        if (HR_BUF_ITEMS(*deliveries, hr_delivery)[i].host_batch) queue->batches++;
    queue->count += count;
    deliveries->size = 0;
    return true;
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

/* Queues in a scope: between threads, or between MPI ranks. */
#pragma once

#include "ops/common/common.h"
#include "queues/blocking_queue.h"

typedef struct hr_queue hr_queue;

/* As for hr_blocking_queue, except that a type need not heed deadlines. */
typedef struct hr_queue_type {
    hr_status (*push)(hr_queue *queue, hr_queue_wait *wait, hr_batch *item, hr_error *err);
    hr_status (*pop)(hr_queue *queue, hr_queue_wait *wait, hr_batch **item, hr_error *err);
    hr_status (*close)(hr_queue *queue, hr_error *err);
    hr_status (*reopen)(hr_queue *queue, hr_error *err);
    /* Fills a zeroed queue of `size` bytes. free() runs also if that fails. */
    size_t size;
    hr_status (*create)(hr_queue *queue, const hr_op *op, hr_error *err);
    void (*free)(hr_queue *queue);
} hr_queue_type;

/* Each type's struct starts with it. */
struct hr_queue {
    hr_object object;
    const hr_queue_type *type;
    hr_item_pool *items;
};

/* The kernel of an op that makes a queue, unless its output holds one. */
hr_status hr_queue_make(hr_op *op, const hr_queue_type *type, hr_error *err);
/* NULL if the variable, which may be NULL, holds no queue. */
hr_queue *hr_queue_of(const hr_variable *variable);

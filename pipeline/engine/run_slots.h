/* The runs that are planned and not yet committed, in the order of the stream. Each has a slot,
 * whose memory is used again. The caller holds one lock around all calls. */
#pragma once

#include "queues/batch/batcher.h"
#include "queues/order/order.h"

/* See the diagram in engine.h. */
typedef enum hr_run_state {
    HR_RUN_PLANNED,
    HR_RUN_FETCHING,
    HR_RUN_PARSING,
    HR_RUN_PARSED,
    HR_RUN_COMMITTING,
    HR_RUN_FILLING_UP
} hr_run_state;

typedef struct hr_run_slot hr_run_slot;
struct hr_run_slot {
    hr_run run;
    hr_order_slice slice;
    hr_run_slot *next;
    hr_run_state state;
    int seat; /* that it was planned for */
};

/* Start with `layout` and `allocator`, which are those of the runs' rows. */
typedef struct hr_run_slots {
    const hr_layout *layout;
    const hr_allocator *allocator;
    hr_run_slot *first, *last, *spare;
    int count; /* from `first` to `last` */
} hr_run_slots;

/* Adds an empty, planned run at the end. NULL when out of memory. */
hr_run_slot *hr_run_slots_add(hr_run_slots *slots, int seat);
/* Its slice must have been given back. */
void hr_run_slots_remove_first(hr_run_slots *slots);
/* All must have been removed. */
void hr_run_slots_free(hr_run_slots *slots);

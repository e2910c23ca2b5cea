/* A reader's position as text, with the terms under which it means the same to another reader.
 *
 * Version 1 is "headrace-state 1", then " name=number" for each number that is not 0, then "
 * check=" and the XXH3 of all before it. Numbers are decimal. */
#pragma once

#include "pipeline/open/sources.h"
#include "queues/batch/batcher.h"
#include "queues/order/selection.h"

/* What it points to outlives it. The rest is zeroed at first. */
typedef struct hr_state_keeper {
    const hr_source_plan *sources;
    const hr_selection *selection;
    const hr_batching *batching;
    bool knows_data;
    uint64_t data;
    char text[1280];
} hr_state_keeper;

/* Valid until the next call. NULL on failure. */
const char *hr_state_write(hr_state_keeper *keeper, const hr_position *position, hr_error *err);
/* The position at which this rank goes on from a state. */
hr_status hr_state_read(hr_state_keeper *keeper, const char *text, hr_position *position,
                        hr_error *err);

/* A reader's position as a state, and back. terms.h has the text's layout. */
#pragma once

#include "core/step/binder.h"
#include "io/files/filesystem.h"
#include "pipeline/open/sources.h"
#include "queues/batch/batcher.h"
#include "queues/mix/draw.h"
#include "queues/order/selection.h"

/* The ranks that one reader stands for, where each has positions of its own. Zeroed otherwise. */
typedef struct hr_own_ranks {
    int64_t first, count, total;
    int64_t width; /* the positions of each */
    bool are_virtual;
} hr_own_ranks;

/* What it points to outlives it. The rest is zeroed at first. */
typedef struct hr_state_keeper {
    const hr_source_plan *sources;
    const char *format; /* the name of the reader in use */
    const hr_binder *binder;
    const hr_selection *selection;
    const hr_batching *batching;
    hr_own_ranks ranks; /* the selection and the batching are those of the first */
    /* Of a mixture whose sources are read apart, with a keeper for each. Otherwise NULL. */
    const hr_mixing *mixing;
    const char *weights_by;
    struct hr_state_keeper *inputs;
    /* Later ones depend on how far the reader has come, so a state may lack them by right. */
    uint64_t corrected_at_open;
    bool knows_data, data_has_gaps;
    uint64_t data, contents; /* the latter is 0 until it is needed */
    hr_edition edition;
    hr_buf text; /* which the owner frees */
} hr_state_keeper;

/* With `ranks`, `list` has their positions, and `position` only the epoch and the steps. Otherwise
 * `list` is NULL. */

/* Valid until the next call. NULL on failure. */
const char *hr_state_write(hr_state_keeper *keeper, const hr_position *position,
                           const hr_position *list, hr_error *err);
/* Where this reader goes on from a state. */
hr_status hr_state_read(hr_state_keeper *keeper, const char *text, hr_position *position,
                        hr_position *list, hr_error *err);

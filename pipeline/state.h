/* A reader's position as text, with the terms under which it means the same to another reader.
 *
 * Version 1 is "headrace-state 1", then " name=number" for each number that is not 0, then "
 * check=" and the XXH3 of all before it. Numbers are decimal. Version 2 adds `contents` and
 * `reader`, and is written only for data of which version 1 would not notice that files have
 * swapped places. It also adds `corrections`, and is written wherever there are some: a state
 * without them may be the first release's. Version 3 adds `stratify` and `indices`, each a hash of
 * a list of records, and `edition` and `commit` for data on the Hub. It is written only with one
 * of them. Version 4 adds `pack`, `pack_window`, `pack_overlong` and `pad_values`, and is written
 * only with `pack`. With whole documents, a position is a window's start and the rows `used`. */
#pragma once

#include "core/step/binder.h"
#include "io/files/filesystem.h"
#include "pipeline/open/sources.h"
#include "queues/batch/batcher.h"
#include "queues/order/selection.h"

/* What it points to outlives it. The rest is zeroed at first. */
typedef struct hr_state_keeper {
    const hr_source_plan *sources;
    const char *format; /* the name of the reader in use */
    const hr_binder *binder;
    const hr_selection *selection;
    const hr_batching *batching;
    /* Later ones depend on how far the reader has come, so a state may lack them by right. */
    uint64_t corrected_at_open;
    bool knows_data, data_has_gaps;
    uint64_t data, contents; /* the latter is 0 until it is needed */
    hr_edition edition;
    char text[1536];
} hr_state_keeper;

/* Valid until the next call. NULL on failure. */
const char *hr_state_write(hr_state_keeper *keeper, const hr_position *position, hr_error *err);
/* The position at which this rank goes on from a state. */
hr_status hr_state_read(hr_state_keeper *keeper, const char *text, hr_position *position,
                        hr_error *err);

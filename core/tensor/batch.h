/* A batch: named tensors under one reference count. Its maker embeds this struct. */
#pragma once

#include "core/tensor/tensor.h"

#include <headrace/reader.h>

#include <stdatomic.h>

/* Where a stream goes on from. All zero but `epoch` is the start of that epoch. */
typedef struct hr_position {
    int64_t epoch;
    int64_t passes;  /* epochs that have ended since the last HR_END */
    int64_t records; /* of the epoch's order that lie before it */
    int64_t emitted; /* samples of the next record that were handed over already */
    int64_t used;    /* of what follows: batches of a bucket, elements of a document, a last step */
    /* Batches of this epoch so far, where their number is fixed. With no `records`, `emitted` or
     * `used`, these batches are made again and passed over. */
    int64_t steps;
    /* The shuffle window that holds the next record. */
    int64_t window_block;   /* its first block's turn in the epoch */
    int64_t window_row;     /* its first record in that block */
    int64_t window_records; /* of the epoch's order that lie before the window */
} hr_position;

struct hr_batch {
    atomic_int references;
    int64_t size;
    int field_count;
    const char *const *names;
    hr_tensor *tensors;
    void (*destroy)(hr_batch *batch); /* called when the last reference goes, on any thread */
};

/* One sample of a host tensor in a batch, as a tensor: without the batch dimension if the field is
 * stacked, else with LoD of one sequence, whose offsets go into `arena`. */
struct hr_arena;
hr_status hr_tensor_sample(const hr_tensor *batched, int64_t sample, struct hr_arena *arena,
                           hr_tensor *out, hr_error *err);

/* A batch: named tensors under one reference count. Its maker embeds this struct. */
#pragma once

#include "core/tensor/tensor.h"

#include <headrace/reader.h>

#include <stdatomic.h>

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

/* The next batches of a process whose virtual ranks pack. Each rank collates straight into its rows
 * of them, so that joining copies only the columns that vary. Any thread may use it.
 *
 * Batches are numbered as they are handed over. A rank must not have two live batches of one
 * number, since they would share their rows. */
#pragma once

#include "queues/batch/host_batch.h"

typedef struct hr_joined_batches hr_joined_batches;

/* Holds up to `count` batches of `pool`, which outlives it, and in whose reserved rows each rank
 * has `rank_rows`. The first has the number 0. NULL when out of memory. */
hr_joined_batches *hr_joined_batches_create(hr_batch_pool *pool, int64_t count, int64_t rank_rows);
/* Accepts NULL. */
void hr_joined_batches_free(hr_joined_batches *self);

/* Lends a rank's empty batch its rows of the one with that number, unless that is none of the next
 * `count`. False when out of memory. */
bool hr_joined_batches_lend(hr_joined_batches *self, int64_t number, int64_t rank,
                            hr_host_batch *borrower);
/* Lets go of the next `count`, and returns the number of the one that is then the first. */
int64_t hr_joined_batches_advance(hr_joined_batches *self, int64_t count);

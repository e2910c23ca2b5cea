/* Counts distinct records. Threads work ahead into the next epoch, so a plain count of the rows
 * that they meet would depend on timing. */
#pragma once

#include "core/base/error.h"
#include "core/step/counter.h"

#include <pthread.h>

/* It stops there, with 16 MiB. */
#define HR_TALLY_MOST 1000000

typedef struct hr_tally {
    pthread_mutex_t lock; /* guards the next three */
    uint64_t *slots;      /* hashes of the records' ids; 0 is free */
    size_t capacity, count;
    hr_step_counter *counter;
} hr_tally;

/* NULL when out of memory. */
hr_tally *hr_tally_create(hr_step_counter *counter);
/* Adds one to the counter, unless the record was counted. It may run on any thread. */
hr_status hr_tally_add(hr_tally *tally, uint64_t record_id, hr_error *err);
/* Accepts NULL. */
void hr_tally_free(hr_tally *tally);

/* One thread's state for running records through a chain. */
#pragma once

#include "core/threads/activity.h"
#include "pipeline/chain/chain.h"

typedef struct hr_runner hr_runner;
struct hr_runner {
    hr_sample sample; /* first, so that emit() finds the runner */
    const hr_chain *chain;
    int step_count; /* that the chain had when the runner was made */
    void **locals;
    int *active;       /* the steps that run, ending with -1 */
    int current;       /* in `active` */
    int cache_at;      /* likewise, or -1 */
    hr_block *fleshed; /* the bytes of a hollow record that were needed after all */
    uint64_t emitted;
    const char *culprit; /* the step that failed */
    hr_rows *rows;
    /* Takes a sample that has passed all steps. By default it is added to `rows`. */
    hr_status (*finish)(hr_runner *runner, hr_error *err);
    /* Nanoseconds of timed records: reading, then each step. */
    int64_t *times;
    bool timed;
    hr_activity *activity; /* may be NULL */
};

/* NULL when out of memory. */
hr_runner *hr_runner_create(const hr_chain *chain);
void hr_runner_free(hr_runner *runner);
/* Names the rows, of the chain's layout, that samples go to. */
void hr_runner_aim(hr_runner *runner, hr_rows *rows);
/* Gives no, one or several samples. `epoch_key` is for HR_FOR_SAMPLES. After a failure, whose
 * message names place and step, the rows are as before. */
hr_status hr_runner_parse(hr_runner *runner, const hr_record *record, uint64_t epoch_key,
                          hr_error *err);

/* One thread's state for running records through a chain. */
#pragma once

#include "core/threads/activity.h"
#include "pipeline/chain/chain.h"

typedef struct hr_partner_runner hr_partner_runner;
typedef struct hr_sample_runner hr_sample_runner;
struct hr_sample_runner {
    hr_sample sample; /* first, so that emit() finds the runner */
    const hr_chain *chain;
    int step_count; /* that the chain had when the runner was made */
    void **locals;
    bool borrows;     /* the local states of the steps that have a lender */
    int *active;      /* the steps that run, ending with -1 */
    int current;      /* in `active` */
    int recall_at;    /* likewise: the step that recalls samples, or -1 */
    hr_block *loaded; /* the bytes of an unloaded record that were needed after all */
    uint64_t emitted;
    const char *culprit; /* the step that failed */
    hr_rows *rows;
    /* Takes a sample that has passed all steps. By default it is added to `rows`. */
    hr_status (*finish)(hr_sample_runner *runner, hr_error *err);
    /* Nanoseconds of timed records: reading, then each step. */
    int64_t *times;
    bool timed;
    /* For pipeline/chain/file_fetcher.h: it adds no `_key`, and may leave a source's files unread.
     */
    bool only_fetches, leaves_source_files;
    /* The most that a record has had since they were last zeroed. The caller keeps the second. */
    size_t most_scratch, most_record_bytes;
    hr_activity *activity; /* may be NULL */
    bool frugal;           /* there is a memory limit */
    int64_t epoch;         /* of the records; 0 unless the caller sets it */

    /* For pipeline/chain/partners.h. */
    hr_partner_runner *partners; /* NULL until used */
    bool is_partner;             /* it adds no `_key` */
    bool partner_failed;         /* the message names that record already */
    int64_t partner_bytes;       /* that were read for the last record's */
};

/* NULL when out of memory. */
hr_sample_runner *hr_sample_runner_create(const hr_chain *chain);
/* The chain's own for a seat of the pool, on that seat. It is created at first use, and is `frugal`
 * under a memory limit. A step that shares has its lender's local state. NULL when out of memory.
 */
hr_sample_runner *hr_sample_runner_of_seat(const hr_chain *chain, int seat, bool frugal);
/* Has the buffers of its steps give their memory back to the system. */
void hr_sample_runner_make_frugal(hr_sample_runner *runner);
void hr_sample_runner_free(hr_sample_runner *runner);
/* Calls `visit` for the buffers that its steps keep from record to record. */
void hr_sample_runner_visit_buffers(hr_sample_runner *runner, void (*visit)(hr_buf *buffer));
/* A `finish` that only leaves a mark in `emitted`. The sample's values last until the next record.
 */
hr_status hr_sample_runner_mark(hr_sample_runner *runner, hr_error *err);
/* Names the rows, of the chain's layout, that samples go to. */
void hr_sample_runner_aim(hr_sample_runner *runner, hr_rows *rows);
/* Gives no, one or several samples. `epoch_key` is for HR_FOR_SAMPLES. After a failure, whose
 * message names location and step, the rows are as before. */
hr_status hr_sample_runner_parse(hr_sample_runner *runner, const hr_record *record,
                                 uint64_t epoch_key, hr_error *err);
/* Puts the location of the record that was parsed last before the message. */
void hr_sample_runner_blame(hr_sample_runner *runner, hr_error *err);

/* What was read for the record that was parsed last, with the files that it names and its partners.
 */
int64_t hr_sample_runner_record_bytes(const hr_sample_runner *runner, const hr_record *record);

/* Takes back the last record's scratch memory, as the next record would. */
static inline void hr_sample_runner_reset_scratch(hr_sample_runner *runner)
{
    hr_arena *scratch = &runner->sample.scratch;
    runner->most_scratch = HR_MAX(runner->most_scratch, scratch->used);
    if (scratch->used) hr_arena_reset(scratch);
}

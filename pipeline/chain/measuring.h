/* Takes records only so far through a chain as it takes to learn the number that `bucket_by` names
 * (core/step/measure.h). */
#pragma once

#include "core/step/measure.h"
#include "pipeline/chain/chain.h"

/* One way, and the part of the chain that leads to it. */
typedef struct hr_measure_pass {
    hr_measure_way way;
    const bool *wanted; /* by slot */
    const int *steps;   /* ending with -1 */
} hr_measure_pass;

/* What happens to the number on the way to a field of the batch. */
typedef struct hr_measure_branch {
    /* The step that it starts from, unless that is the one that is asked. Otherwise NULL. */
    const hr_measurer *origin;
    int origin_step;
    const hr_measurer *const *changes; /* in the chain's order, ending with NULL */
    double tokens_per_unit;
    int64_t multiple; /* of tokens, to which that field is padded; or 0 */
} hr_measure_branch;

typedef struct hr_measuring {
    hr_measurer measurer;
    int step;                  /* that is blamed; -1 for a field */
    hr_measure_pass passes[2]; /* the claim's first, if there is one */
    int pass_count;
    hr_measure_branch *branches; /* the greatest of their values counts */
    int branch_count;
} hr_measuring;

/* Sets the chain's `measuring`, once its steps are bound. That stays NULL unless the name is that
 * of a number field, or one that a step offers. */
hr_status hr_measuring_plan(hr_chain *chain, const char *name, hr_error *err);
/* For samples of unequal shapes: adds the `bucket_by` that would group them, or a step's remedy. */
void hr_measuring_advise(const hr_binder *binder, hr_error *err);
/* For a sample that has passed all steps. HR_EDATA if its claim has put it in the wrong group. */
hr_status hr_measuring_check(const hr_measuring *measuring, hr_sample *sample, hr_error *err);

/* One thread's. Zeroed at first. */
typedef struct hr_measure_runner {
    struct hr_sample_runner *runners[2]; /* by pass */
} hr_measure_runner;

/* HR_DROP if a step leaves the record out. A failure's message names location and step. */
hr_status hr_measure_record(hr_measure_runner *runner, const hr_chain *chain,
                            const hr_record *record, uint64_t epoch_key, double *value,
                            hr_error *err);
/* Frees the room that the last record took. */
void hr_measure_runner_trim(hr_measure_runner *runner);
void hr_measure_runner_free(hr_measure_runner *runner);

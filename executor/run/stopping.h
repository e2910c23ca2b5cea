/* Ending a run early, at its caller's wish. Only ops that can take without bound ask: those that
 * wait, and loops. They hold no lock while they do, since the caller's function may block. */
#pragma once

#include "executor/op/op.h"

typedef struct hr_stopping {
    int (*should_stop)(void *data); /* NULL if the run cannot be stopped */
    void *data;
    pthread_t thread;    /* the run's own, and the only one that asks */
    int64_t due;         /* by hr_coarse_now() */
    atomic_bool stopped; /* for the threads of parallel_do */
} hr_stopping;

void hr_stopping_begin(hr_stopping *stopping, const hr_run_options *options);

/* When a wait should give HR_PENDING, so that the op can ask. 0 for never. */
int64_t hr_op_deadline(const hr_op *op);
/* If so, the op gives HR_PENDING. It is cheap enough for each turn of a loop. */
bool hr_op_should_stop(const hr_op *op);

/* The length of a reader's loop, from an epoch's start to HR_END, held against what loops give. */
#pragma once

#include "pipeline/pipeline.h"

/* Zeroed, it is at the start of a loop. */
typedef struct hr_loop_length {
    bool counted; /* which may have taken a pass over the source */
    int64_t length;
    hr_error why_unknown;
    bool partial;    /* the loop under way started from a state */
    int64_t batches; /* of that loop so far */
    bool has_ended;  /* a whole loop, with `last_batches` */
    int64_t last_batches;
} hr_loop_length;

/* -1 where it is not known. */
int64_t hr_loop_length_get(hr_loop_length *self, const hr_pipeline *pipeline, hr_error *err);
void hr_loop_length_restart(hr_loop_length *self, bool partial);
/* Takes the status of each call for a batch. */
void hr_loop_length_observe(hr_loop_length *self, const hr_pipeline *pipeline, hr_status status);

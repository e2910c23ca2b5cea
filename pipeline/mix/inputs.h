/* The sources of a mixture that are read apart. They are opened once, and each rank then gives
 * each of them a feeder (pipeline/engine/feeders.h). */
#pragma once

#include "pipeline/mix/input.h"
#include "queues/mix/draw.h"

/* Zeroed, the reader has no such mixture. It must not move once it is open. */
typedef struct hr_mixed_inputs {
    hr_mixed_input *items;
    size_t count;
    const char **names; /* as messages may show them */
    const char *weights_by;
    hr_mixing mixing; /* of all ranks together */
    hr_pool *io_pool;
} hr_mixed_inputs;

/* Opens them, and `origin` as the source of their samples. It takes most of the budget of
 * `options`, which are those of the request, and the steps that must run before the mixing. Close
 * it after a failure too. */
hr_status hr_mixed_inputs_open(hr_mixed_inputs *self, const hr_input_request *request,
                               hr_resolved_options *options, hr_origin *origin, hr_error *err);
/* As hr_chain_start(), for all. */
hr_status hr_mixed_inputs_start(hr_mixed_inputs *self, hr_error *err);
/* Moves what they have noted while they opened to the end of `notes`. */
void hr_mixed_inputs_take_notes(hr_mixed_inputs *self, hr_buf *notes);
/* Nothing may read the source of `origin` after this. */
void hr_mixed_inputs_close(hr_mixed_inputs *self);

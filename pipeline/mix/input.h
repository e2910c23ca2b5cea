/* One source of a mixture, opened as for a reader of its own, with its chain. */
#pragma once

#include "pipeline/chain/chain.h"

/* What all inputs share. What it points to outlives them, but for the two kinds of options. */
typedef struct hr_input_request {
    const hr_reader_options *accepted; /* the reader's, without defaults */
    const hr_resolved_options *options;
    const hr_rights *step_rights;
    hr_seek_provider *seek_provider;
    hr_pool *pool;
    hr_trace *trace;
    hr_arena *arena;
} hr_input_request;

/* Zeroed is closed. It must not move once it is open. */
typedef struct hr_mixed_input {
    hr_resolved_options options; /* the pointers among its values last while the reader opens */
    hr_origin origin;
    hr_selection whole;
    hr_chain chain;     /* which ends with hr_origin_step */
    size_t own_steps;   /* of those, the first ones, that `source_chains` gives */
    const int *columns; /* of its rows, by field of the mixture */
} hr_mixed_input;

/* Opens source number `which`, in an array after the earlier ones. After its own steps it runs the
 * first `borrowed` of parser_chain. Close it after a failure too. */
hr_status hr_mixed_input_open(hr_mixed_input *self, const hr_input_request *request, size_t which,
                              size_t borrowed, int64_t memory_limit, hr_pool **io_pool,
                              hr_error *err);
void hr_mixed_input_close(hr_mixed_input *self);

/* Its fields are the first columns of its rows, and its origin is the next. */
int hr_mixed_input_fields(const hr_mixed_input *self);
/* The column of a field, or -1. */
int hr_mixed_input_find(const hr_mixed_input *self, const char *name);

static inline const char *hr_mixed_input_name(const hr_mixed_input *self)
{
    return self->origin.plan.sources.items[0];
}

/* The first steps, which work on one sample and so may run before the mixing. */
size_t hr_count_sample_steps(hr_step_calls steps);

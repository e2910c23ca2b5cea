/* A strand is what one rank reads: its plan, and the engine that carries that out. A reader has
 * one, or one for each of its virtual ranks, which share all that was opened. */
#pragma once

#include "pipeline/engine/engine.h"
#include "pipeline/mix/plan.h"

typedef struct hr_strand {
    hr_reading_plan plan;
    hr_mixed_plan mixed;
    hr_engine *engine;
} hr_strand;

/* What all strands of a reader have in common. What it points to outlives them, but for the first
 * two, which last while they are made. */
typedef struct hr_strand_request {
    const hr_resolved_options *options; /* the reader's */
    const hr_selection *whole;
    hr_mixed_inputs *inputs; /* which may be none */
    const hr_origin *origin;
    hr_chain *chain;
    hr_pool *pool;
    const hr_allocator *allocator;
} hr_strand_request;

/* Plans `strands[which]`, after those before it. It is zeroed; free it after a failure too. */
hr_status hr_strand_plan(hr_strand *strands, int64_t which, const hr_strand_request *request,
                         hr_error *err);
/* Once the chain has started, and all shares of the budget are taken. */
hr_status hr_strand_make_engine(hr_strand *strand, const hr_strand_request *request, hr_error *err);
/* Before a close, from any thread: ends a long search for a position. */
void hr_strand_hang_up(hr_strand *strand);
/* The first strand lends to the others, so it is freed last. */
void hr_strand_free(hr_strand *strand);

/* Its whole position is so many of hr_position. The first is that of its batches. If the others are
 * zeroed, the first tells all. */
int64_t hr_strand_width(const hr_strand *strand);
/* The position after the last batch taken. */
void hr_strand_save(const hr_strand *strand, hr_position *positions);
void hr_strand_seek(hr_strand *strand, const hr_position *positions);

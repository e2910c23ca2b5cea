/* The part of a reader that reads for one rank: a plan, and the engine that carries it out. A
 * reader has one, or one for each of its virtual ranks, which share all that was opened. */
#pragma once

#include "pipeline/engine/engine.h"
#include "pipeline/mix/plan.h"

typedef struct hr_rank_reader {
    hr_reading_plan plan;
    hr_mixed_plan mixed;
    hr_engine *engine;
} hr_rank_reader;

/* What all ranks of a reader have in common. What it points to outlives them, but for the first
 * two, which last while they are made. */
typedef struct hr_rank_reader_request {
    const hr_resolved_options *options; /* the reader's */
    const hr_selection *whole;
    hr_mixed_inputs *inputs; /* which may be none */
    const hr_origin *origin;
    hr_chain *chain;
    hr_pool *pool;
    const hr_allocator *allocator;
} hr_rank_reader_request;

/* Plans `ranks[which]`, after those before it. It is zeroed; free it after a failure too. */
hr_status hr_rank_reader_plan(hr_rank_reader *ranks, int64_t which,
                              const hr_rank_reader_request *request, hr_error *err);
/* These two come once the chain has started, and all shares of the budget are taken. */

/* Gives several ranks one caching allocator, which must outlive them and their batches. NULL when
 * out of memory. */
hr_allocator *hr_ranks_share_memory(hr_rank_reader *ranks, const hr_rank_reader_request *request);
hr_status hr_rank_reader_make_engine(hr_rank_reader *reader, const hr_rank_reader_request *request,
                                     hr_error *err);

/* Before a close, from any thread: ends a long search for a position. */
void hr_rank_reader_hang_up(hr_rank_reader *reader);
/* The first rank lends to the others, so it is freed last. */
void hr_rank_reader_free(hr_rank_reader *reader);

/* Its whole position is so many of hr_position. The first is that of its batches. If the others are
 * zeroed, the first tells all. */
int64_t hr_rank_reader_width(const hr_rank_reader *reader);
/* The position after the last batch taken. */
void hr_rank_reader_save(const hr_rank_reader *reader, hr_position *positions);
void hr_rank_reader_seek(hr_rank_reader *reader, const hr_position *positions);

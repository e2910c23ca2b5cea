/* What one seat of the pool needs to turn slices of the order into runs of rows. */
#pragma once

#include "io/files/changes.h"
#include "pipeline/chain/flat_runner.h"
#include "pipeline/chain/measuring.h"
#include "pipeline/chain/sample_runner.h"
#include "queues/batch/batcher.h"
#include "queues/order/order.h"

/* What all run parsers and prefetchers of a reader share. */
typedef struct hr_workload {
    const hr_selection *selection;
    const hr_batching *batching;
    const hr_chain *chain;
    bool skips;
    bool watched;          /* run parsers keep their activity up to date */
    atomic_bool cancelled; /* runs end early, and are of no use */
    bool frugal;           /* there is a memory limit */
    /* Then, the bytes that a seat needs for a usual run. */
    atomic_size_t usual_scratch, usual_block, usual_record;
    int64_t huge_bytes;                     /* also then: a record of more is huge */
    atomic_int_fast64_t huge_bytes_in_hand; /* of the largest of each run that is being parsed */
} hr_workload;

typedef struct hr_run_parser {
    int seat;
    /* These two are the chain's, so that the engines of virtual ranks share what steps keep. */
    hr_sample_runner *runner;
    hr_flat_runner *flat_runner; /* NULL unless the chain is flat */
    hr_cursor cursor;            /* for records that are fetched by their index */
    hr_measure_runner measure_runner;
    uint64_t runs;
    hr_deferred_checks checks; /* of the files that a run reads */

    hr_activity activity;
    /* Of its job, under the engine's lock. */
    int64_t busy_since;          /* 0 while it has none */
    const hr_order_slice *slice; /* NULL unless it parses */
} hr_run_parser;

/* How many of the positions before `end` are this rank's. */
static inline int64_t hr_own_positions(const hr_batching *batching, int64_t end)
{
    return batching->stride > 1 ? hr_dealt(end, batching->rank, batching->stride) : end;
}

/* How far it is from `position` to the first of this rank's that does not lie before it. */
static inline int64_t hr_to_own_position(const hr_batching *batching, int64_t position)
{
    int64_t stride = batching->stride;
    return (batching->rank + stride - position % stride) % stride;
}

/* For a slice whose records are not loaded. */
static inline hr_status hr_run_parser_fetch(hr_run_parser *parser, const hr_selection *selection,
                                            const hr_order_slice *slice, int64_t offset,
                                            hr_record *record, uint64_t *round, hr_error *err)
{
    int64_t index = hr_order_slice_index(slice, selection, offset, round);
    if (selection->source->access != HR_ADDRESSABLE)
        return hr_cursor_fetch(&parser->cursor, index, record, err);
    *record = (hr_record){.offset = index};
    return HR_OK;
}

/* One for each seat. NULL when out of memory, which hr_run_parsers_free() accepts. */
hr_run_parser *hr_run_parsers_create(int seats);
void hr_run_parsers_free(hr_run_parser *parsers, int seats);

/* Fills `run`, whose status tells of a failure. */
void hr_run_parser_parse(hr_run_parser *parser, hr_workload *workload, const hr_order_slice *slice,
                         hr_run *run);
/* Adds what its timed records took since the last call: for reading, then for each step. */
void hr_run_parser_move_times(hr_run_parser *parser, int64_t *step_times);

/* The caller holds one lock around these three, which let a time-out name what is stuck. */

/* Notes that this thread begins a job on the parser's seat, or with a NULL `phase` ends it. */
void hr_run_parser_watch(hr_run_parser *parser, const char *phase, const hr_order_slice *slice);
/* NULL if none is busy. */
hr_run_parser *hr_run_parsers_longest_busy(hr_run_parser *parsers, int seats);
/* Puts the location and the phase at which it is busy before the message. */
void hr_run_parser_describe(hr_run_parser *parser, const hr_selection *selection, hr_error *err);

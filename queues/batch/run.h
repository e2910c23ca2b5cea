/* What a slice of the order came to. */
#pragma once

#include "core/tensor/stage.h"
#include "queues/batch/host_batch.h"

/* A record that did not give exactly one row. */
typedef struct hr_irregular_record {
    int64_t record; /* its number in the run */
    int64_t rows;
    hr_error *why; /* it was skipped; otherwise NULL */
    /* If it was skipped in a mixture: its source, and that source's pass. Otherwise 0. */
    size_t source;
    int64_t pass;
} hr_irregular_record;

typedef struct hr_run {
    hr_position start;
    int64_t positions;        /* of the order that it covers */
    int64_t records;          /* of those, the ones that this rank has parsed */
    int64_t bytes;            /* of these records */
    int64_t skips;            /* among them, each of which holds an error */
    hr_host_batch *parsed;    /* has its rows, and outlives it while drafts point into them */
    hr_host_batch *lender;    /* the batch whose fixed columns the rows have borrowed, if any */
    bool leads_batch;         /* it is the lender's first run, and has varying columns */
    bool ends_batch;          /* of sorted records; `start` is then the position after that batch */
    bool stands_in;           /* as its slice does */
    hr_buf irregular_records; /* in order */
    hr_status status;         /* HR_END or a failure, which follows the rows */
    hr_error failure;
} hr_run;

/* Call these two before and after it is parsed. */
void hr_run_begin(hr_run *run);
void hr_run_end(hr_run *run);
/* Gives a leading run's varying columns to its lender without a copy. Its rows can then only be
 * counted. */
void hr_run_return_columns(hr_run *run);
/* Empties it for its next use. */
void hr_run_clear(hr_run *run);

static inline hr_rows *hr_run_rows(const hr_run *run)
{
    return &run->parsed->rows;
}

/* A mixture of parsed samples: its terms, and the references to its samples. */
#pragma once

#include "core/source/source.h"
#include "queues/batch/run.h"

typedef struct hr_source_terms {
    double weight;
    int token_column;  /* the field whose elements are counted, or -1 */
    int origin_column; /* of hr_sample_origin */
} hr_source_terms;

typedef struct hr_mixing {
    const hr_source_terms *terms; /* by source */
    size_t count;
    bool by_tokens; /* weights are shares of tokens, and not of samples */
    bool endless;   /* otherwise an epoch ends once each source with a weight has ended a pass */
    int64_t limit;  /* of an epoch's draws; INT64_MAX for none */
} hr_mixing;

/* What a sample keeps of its record, which is gone by the time that it is drawn. */
typedef struct hr_sample_origin {
    int64_t bytes;
    uint64_t key, id; /* as in hr_sample */
    int64_t offset, row;
    int64_t file, first_in_file, first_index, detail; /* of its block; `file` is -1 without one */
} hr_sample_origin;

/* A sample or a skipped record. A mixture's records point to one each. */
typedef struct hr_draw {
    const hr_rows *rows;
    int64_t row;
    hr_error *why; /* it was skipped, and has no row; otherwise NULL */
    size_t source;
    /* Of that source. Its `passes`, `steps` (samples) and `used` (tokens) count from the start of
     * the mixture's epoch. */
    hr_position after;
} hr_draw;

static inline const hr_draw *hr_record_draw(const hr_record *record)
{
    return (const hr_draw *)record->data;
}

static inline const hr_sample_origin *hr_draw_origin(const hr_draw *draw,
                                                     const hr_source_terms *terms)
{
    const hr_buf *origins = &draw->rows->columns[terms->origin_column].values.rows;
    return &HR_BUF_ITEMS(*origins, hr_sample_origin)[draw->row];
}

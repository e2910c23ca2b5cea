/* The source on which a mixture's parser_chain is compiled. Its records are draws (queues/mix/
 * draw.h), and its fields are views of the rows that these point to. It has no position, so all
 * ranks share it. */
#pragma once

#include "pipeline/mix/input.h"
#include "queues/mix/draw.h"

typedef struct hr_sample_source {
    hr_source source;
    hr_mixed_input *inputs;
    const hr_mixing *mixing;
} hr_sample_source;

/* Fails unless the inputs agree on their fields. They and `mixing` outlive it. Close `*source`
 * after a failure too. */
hr_status hr_sample_source_open(hr_mixed_input *inputs, const hr_mixing *mixing, hr_source **source,
                                hr_error *err);
/* For hr_chain_request. */
hr_mixed_record hr_sample_source_trace(const hr_source *source, const hr_record *record);

/* Its one stream, which serves only to probe. It has a record of each input in turn, in the order
 * of their files, and parses them on the caller's thread. A block lasts until the next. */
hr_status hr_sample_stream_open(hr_source *source, int64_t part, void **stream, hr_error *err);
hr_status hr_sample_stream_next(void *stream, hr_block *block, hr_error *err);
void hr_sample_stream_close(void *stream);

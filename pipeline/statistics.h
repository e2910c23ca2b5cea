/* The memory behind hr_pipeline_stats(), so that asking for them cannot fail. */
#pragma once

#include "pipeline/mix/inputs.h"

#include <headrace/reader.h>

typedef struct hr_statistics {
    hr_reader_stats shown;
    hr_stage_time *stage_times;
    int64_t *timed;     /* nanoseconds of the records that were timed: reading, then each step */
    int64_t *own_timed; /* likewise, of one rank */
    hr_reader_counter *counters;
    hr_source_stats *sources;
    const hr_source_stats **source_list; /* to each of them */
} hr_statistics;

hr_status hr_statistics_init(hr_statistics *statistics, const hr_chain *chain,
                             const hr_mixed_inputs *inputs, hr_arena *arena, hr_error *err);

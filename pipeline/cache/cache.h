/* The `cache` step, as the runner and the pipeline see it. Any thread may call these. */
#pragma once

#include "core/source/source.h"

/* The step's state. */
typedef struct hr_cache hr_cache;

extern const hr_parser hr_parser_cache;

/* Sets the fields as they were when this record last reached the step, unless it has changed. After
 * a miss, `*stamp`, which is the step's local state, lets the step keep them. */
bool hr_cache_recall(hr_cache *cache, uint64_t *stamp, const hr_record *record, hr_sample *sample);
bool hr_cache_holds(const hr_cache *cache, int64_t index);
/* From now on the source gives hollow blocks where all records are held. Before any job runs. */
void hr_cache_spare_loads(hr_cache *cache);

typedef struct hr_cache_counts {
    int64_t memory; /* that it may take */
} hr_cache_counts;
hr_cache_counts hr_cache_get_counts(const hr_cache *cache);

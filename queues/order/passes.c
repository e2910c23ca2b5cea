#include "queues/order/passes.h"

#include <stdlib.h>

/* Enough to hide the locking, and still within a core's cache. */
#define LEAST_JOB_BYTES (256 << 10)
/* A seek waits for the jobs under way. */
#define MOST_JOB_BYTES ((int64_t)64 << 20)
/* In the source's order, a reader may want only a few rows. So a pass is no larger than all before
 * it, and another thread joins in only with every so many bytes. */
#define RAMP_BYTES (4 << 20)
/* The next pass of a shuffle is due when this part of the memory is left of the last. */
#define LEFT_PART 4
/* Small blocks are ahead by their number too, since each takes a place in the caller's ring. */
#define BYTES_PER_PLACE 4096
#define FEWEST_AHEAD 1024
#define MOST_AHEAD 32768

static bool keeps_lanes(const hr_passes *passes)
{
    return passes->shuffles && passes->sharers <= HR_SHUFFLE_LANES &&
           passes->source->clusters->keeps_lanes(passes->source);
}

static int64_t most_pass_bytes(const hr_passes *passes)
{
    const hr_clusters *clusters = passes->source->clusters;
    int64_t memory = clusters->memory / passes->sharers;
    if (passes->shuffles) {
        int64_t most = memory - memory / LEFT_PART;
        return keeps_lanes(passes) ? most / HR_SMALL_PASS_PART : most;
    }
    /* In the source's order, a pass is one job. */
    bool stays_in_cache = passes->most_jobs == 1 && clusters->keeps_place;
    return HR_MIN(memory / (passes->most_jobs + 1),
                  stays_in_cache ? LEAST_JOB_BYTES : MOST_JOB_BYTES);
}

bool hr_passes_init(hr_passes *passes, const hr_source *source, bool shuffles, int jobs,
                    int64_t memory, int64_t sharers)
{
    const hr_clusters *clusters = source->clusters;
    jobs = (int)HR_MAX(HR_MIN(jobs, memory / (clusters->work_bytes + 1)), 1);
    int64_t most_ahead =
        HR_MIN(HR_MAX(clusters->memory / sharers / BYTES_PER_PLACE, FEWEST_AHEAD), MOST_AHEAD);
    *passes = (hr_passes){.source = source,
                          .shuffles = shuffles,
                          .sharers = sharers,
                          .most_jobs = jobs,
                          .most_ahead = (size_t)most_ahead};
    passes->entries = hr_malloc(passes->most_ahead * sizeof *passes->entries);
    return passes->entries != NULL;
}

void hr_passes_free(hr_passes *passes)
{
    hr_free(passes->entries);
}

bool hr_passes_is_due(const hr_passes *passes, size_t ahead, int running, bool starts_epoch)
{
    /* A lane that is still being read would have to be opened a second time. */
    if (running && keeps_lanes(passes)) return false;
    if (starts_epoch) return passes->ahead_bytes <= LEAST_JOB_BYTES;
    if (passes->shuffles)
        return passes->ahead_bytes <= passes->pass_bytes / (LEFT_PART - 1) &&
               ahead <= passes->most_ahead / LEFT_PART;
    /* Row groups may be far smaller than a pass is allowed to be. */
    int64_t usual = HR_MIN(HR_MAX(passes->bytes, LEAST_JOB_BYTES), passes->pass_bytes);
    int64_t others = HR_MIN(passes->most_jobs - 1, passes->taken_bytes / RAMP_BYTES);
    return passes->ahead_bytes <= usual * others + usual / LEFT_PART &&
           ahead <= passes->most_ahead - passes->most_ahead / LEFT_PART;
}

void hr_passes_begin(hr_passes *passes)
{
    passes->count = passes->claimed = 0;
    passes->bytes = 0;
    passes->pass_bytes = most_pass_bytes(passes);
}

/* Whether a job of so many bytes, which has come to `last`, should leave `part` to the next. */
static bool ends_with_cluster(const hr_source *source, int64_t bytes, int64_t last, int64_t part)
{
    const hr_clusters *clusters = source->clusters;
    return bytes >= LEAST_JOB_BYTES &&
           clusters->cluster_of(source, last) != clusters->cluster_of(source, part);
}

static bool ends_in_order(const hr_passes *passes, int64_t part)
{
    return passes->bytes >= HR_MAX(passes->taken_bytes, LEAST_JOB_BYTES) ||
           passes->count >= passes->most_ahead / (size_t)(passes->most_jobs + 1) ||
           ends_with_cluster(passes->source, passes->bytes, part - 1, part);
}

void hr_passes_take(hr_passes *passes, int64_t bytes)
{
    passes->ahead_bytes -= bytes;
    passes->taken_bytes = HR_MIN(passes->taken_bytes + bytes, (int64_t)HR_MAX_THREADS * RAMP_BYTES);
}

int64_t hr_passes_add(hr_passes *passes, int64_t part, uint64_t load)
{
    const hr_source *source = passes->source;
    if (passes->count) {
        if (passes->bytes >= passes->pass_bytes) return 0;
        if (!passes->shuffles && ends_in_order(passes, part)) return 0;
    }
    int64_t bytes = HR_MAX(source->clusters->weigh(source, part), 1);
    passes->entries[passes->count++] = (hr_pass_entry){part, bytes, load};
    passes->bytes += bytes;
    passes->ahead_bytes += bytes;
    return bytes;
}

static int compare_parts(const void *a, const void *b)
{
    int64_t one = ((const hr_pass_entry *)a)->part, other = ((const hr_pass_entry *)b)->part;
    return (one > other) - (one < other);
}

const hr_pass_entry *hr_passes_claim(hr_passes *passes, size_t *count)
{
    hr_pass_entry *entries = passes->entries;
    if (!passes->claimed && passes->shuffles)
        qsort(entries, passes->count, sizeof *entries, compare_parts);
    size_t first = passes->claimed, end = first + 1;
    /* Even a short pass should give each thread a job. */
    int64_t most =
        HR_MIN(HR_MAX(passes->bytes / passes->most_jobs, LEAST_JOB_BYTES), MOST_JOB_BYTES);
    if (!passes->shuffles) most = INT64_MAX;
    for (int64_t bytes = entries[first].bytes; end < passes->count; end++) {
        int64_t last = entries[end - 1].part, part = entries[end].part;
        if (bytes >= most && (part > last + 1 || !keeps_lanes(passes))) break;
        if (ends_with_cluster(passes->source, bytes, last, part)) break;
        bytes += entries[end].bytes;
    }
    passes->claimed = end;
    *count = end - first;
    return entries + first;
}

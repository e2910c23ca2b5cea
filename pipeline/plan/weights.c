#include "pipeline/plan/weights.h"

#include <math.h>

static hr_status check_weights(hr_floats weights, size_t sources, hr_error *err)
{
    if (weights.count != sources)
        return hr_fail(err, HR_EINVAL, "weights must give one weight per source: %zu for %zu",
                       weights.count, sources);
    double sum = 0;
    for (size_t i = 0; i < weights.count; i++)
        sum += weights.items[i] >= 0 ? weights.items[i] : (double)NAN;
    if (!isfinite(sum) || sum <= 0)
        return hr_fail(err, HR_EINVAL, "weights must be finite, not negative, and not all 0");
    return HR_OK;
}

/* Readers do not tell where one of several sources ends, so it is opened alone. */
static hr_status count_alone(const hr_source_plan *plan, size_t which, int64_t *records,
                             hr_error *err)
{
    hr_arena arena = {0};
    hr_buf notes = {0};
    hr_source_plan alone = *plan;
    alone.sources = (hr_strings){plan->sources.items + which, 1};
    alone.arena = &arena;
    alone.notes = &notes;
    alone.files = NULL;
    hr_source *source;
    const char *format;
    hr_status rc = hr_sources_open(&alone, &source, &format, err);
    if (!rc) rc = hr_source_count(source, plan->pool, err);
    if (!rc) *records = source->count;
    hr_source_close(source);
    hr_buf_free(&notes);
    hr_arena_free(&arena);
    return rc;
}

hr_status hr_mixing_plan(hr_floats weights, const hr_source_plan *plan, hr_source *source,
                         hr_mixture *mixture, hr_error *err)
{
    hr_status rc = check_weights(weights, plan->sources.count, err);
    if (!rc && source->access == HR_STREAMS)
        rc = hr_fail(err, HR_EINVAL,
                     "weights must seek, but these files can only be read from their start, as "
                     "compressed ones are; decompress or `headrace pack` them");
    if (!rc) rc = hr_source_count(source, plan->pool, err);
    if (rc) return rc;
    hr_mixture_source *sources = hr_arena_calloc(plan->arena, weights.count, sizeof *sources);
    if (!sources) return hr_no_memory(err);
    for (size_t i = 0; i < weights.count; i++) {
        hr_mixture_source *each = &sources[i];
        each->first = i ? each[-1].first + each[-1].records : 0;
        each->records = source->count - each->first;
        if (i + 1 < weights.count && (rc = count_alone(plan, i, &each->records, err))) return rc;
        if (each->first + each->records > source->count)
            return hr_fail(err, HR_EIO, "%s: has changed while it was opened",
                           plan->sources.items[i]);
        if (!each->records && weights.items[i] > 0)
            return hr_fail(err, HR_EDATA, "%s: has a weight but no record", plan->sources.items[i]);
    }
    *mixture = (hr_mixture){.sources = sources, .count = weights.count};
    hr_mixture_weigh(mixture, weights.items);
    return HR_OK;
}

void hr_mixing_fit(hr_selection *selection, const hr_batching *batching, bool emits)
{
    hr_mixture *mixture = &selection->mixture;
    int64_t step = hr_global_batch_size(batching), used;
    bool regroups = emits || batching->batch_tokens || batching->pack_length;
    if (batching->steps && !regroups && !__builtin_mul_overflow(batching->steps, step, &used))
        mixture->records = used;
    mixture->records = HR_MIN(mixture->records, selection->limit);
}

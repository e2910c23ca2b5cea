#include "pipeline/plan/weights.h"

#include <math.h>

hr_status hr_weights_check(hr_floats weights, size_t sources, hr_error *err)
{
    if (weights.count != sources)
        return hr_fail(err, HR_EINVAL, "weights must give one weight per source: %zu for %zu",
                       weights.count, sources);
    double sum = 0;
    bool has_negative = false;
    for (size_t i = 0; i < weights.count; i++) {
        sum += weights.items[i];
        if (weights.items[i] < 0) has_negative = true;
    }
    if (has_negative || !isfinite(sum) || sum <= 0)
        return hr_fail(err, HR_EINVAL, "weights must be finite, not negative, and not all 0");
    return HR_OK;
}

static hr_status find_ranges(hr_floats weights, const hr_origin *origin, hr_mixture_source *ranges,
                             hr_error *err)
{
    int64_t total = origin->source->count, first = 0;
    for (size_t i = 0; i < weights.count; i++) {
        const char *name = origin->plan.sources.items[i];
        /* The last source has the rest. */
        int64_t records = total - first;
        hr_status rc =
            i + 1 < weights.count ? hr_origin_count_one(origin, i, &records, err) : HR_OK;
        if (rc) return rc;
        if (first + records > total)
            return hr_fail(err, HR_EIO, "%s: has changed while it was opened", name);
        if (!records && weights.items[i] > 0)
            return hr_fail(err, HR_EDATA, "%s: has a weight but no record", name);
        ranges[i] = (hr_mixture_source){.first = first, .records = records};
        first += records;
    }
    return HR_OK;
}

hr_status hr_weights_to_mixture(hr_floats weights, const hr_origin *origin, hr_mixture *mixture,
                                hr_error *err)
{
    hr_status rc = hr_weights_check(weights, origin->plan.sources.count, err);
    if (!rc && origin->source->access == HR_STREAMS)
        rc = hr_fail(err, HR_EINVAL,
                     "weights must seek, but these files can only be read from their start, as "
                     "compressed ones are; give source_chains, one for each source, or decompress "
                     "or `headrace pack` them");
    if (!rc) rc = hr_source_count(origin->source, origin->pool, err);
    if (rc) return rc;
    hr_mixture_source *ranges = hr_arena_calloc(origin->plan.arena, weights.count, sizeof *ranges);
    if (!ranges) return hr_no_memory(err);
    rc = find_ranges(weights, origin, ranges, err);
    if (rc) return rc;
    *mixture = (hr_mixture){.sources = ranges, .count = weights.count};
    hr_mixture_weigh(mixture, weights.items);
    return HR_OK;
}

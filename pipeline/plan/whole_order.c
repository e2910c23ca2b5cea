#include "pipeline/plan/whole_order.h"

#include "pipeline/plan/weights.h"

#include <math.h>

static hr_shuffle choose_shuffle(const hr_resolved_options *options, const hr_source *source)
{
    if (!options->values.shuffle) return HR_SHUFFLE_NONE;
    if (options->shuffle_mode) return options->shuffle_mode;
    bool global = source->access == HR_ADDRESSABLE || options->values.weights;
    return global ? HR_SHUFFLE_GLOBAL : HR_SHUFFLE_BUFFER;
}

/* Frozen: the key and the rounding decide which records a split has. */
static hr_split make_split(const hr_resolved_options *options, int64_t records)
{
    if (!options->values.split) return (hr_split){0};
    uint64_t key = hr_key(options->values.split_seed, HR_FOR_SPLIT);
    return (hr_split){.given = true,
                      .permutation = hr_permutation_make(key, records),
                      .from = llround(options->split_from * (double)records),
                      .to = llround(options->split_to * (double)records)};
}

hr_status hr_plan_whole_order(const hr_resolved_options *options, const hr_origin *origin,
                              hr_selection *whole, hr_error *err)
{
    const hr_reader_options *values = &options->values;
    hr_source *source = origin->source;
    hr_shuffle shuffle = choose_shuffle(options, source);
    hr_mixture mixture = {0};
    hr_status rc = HR_OK;
    if (values->weights)
        rc = hr_weights_to_mixture((hr_floats){values->weights, values->weight_count}, origin,
                                   &mixture, err);
    else if (shuffle == HR_SHUFFLE_GLOBAL && source->access == HR_STREAMS)
        rc = hr_fail(err, HR_EINVAL,
                     "shuffle_mode=global must seek, but these files can only be read from their "
                     "start, as compressed ones are; use shuffle_mode=buffer, or decompress or "
                     "`headrace pack` them");
    else if (shuffle == HR_SHUFFLE_GLOBAL || values->split || values->meta)
        rc = hr_source_count(source, origin->pool, err);
    if (rc) return rc;
    *whole = (hr_selection){.source = source,
                            .shuffle = shuffle,
                            .seed = values->seed,
                            .split_seed = values->split_seed,
                            .buffer_size = values->buffer_size,
                            .buffer_bytes = values->buffer_bytes,
                            .split = make_split(options, source->count),
                            .mixture = mixture,
                            .given_limit = values->limit < INT64_MAX ? values->limit : 0,
                            .limit = values->limit};
    return HR_OK;
}

#include "pipeline/plan/whole_order.h"

#include "pipeline/plan/weights.h"

#include <math.h>

/* Frozen: the window of a manifest that cannot seek. It holds some millions of rows whole, for
 * about the memory that the list of as many files of a folder takes. */
#define MANIFEST_BUFFER_SIZE ((int64_t)4 << 20)
#define MANIFEST_BUFFER_BYTES ((int64_t)256 << 20)

static hr_shuffle choose_shuffle(const hr_resolved_options *options, const hr_source *source)
{
    if (!options->values.shuffle) return HR_SHUFFLE_NONE;
    if (options->shuffle_mode) return options->shuffle_mode;
    bool global = source->access == HR_ADDRESSABLE || options->values.weights ||
                  hr_indices_must_seek(options);
    global |= options->mixes_rows && source->access == HR_BLOCKS;
    return global ? HR_SHUFFLE_GLOBAL : HR_SHUFFLE_BUFFER;
}

/* Frozen: the key and the rounding decide which records a split has. */
static hr_status make_split(const hr_resolved_options *options, const hr_origin *origin,
                            hr_split *split, hr_error *err)
{
    hr_shares shares = options->split;
    int64_t records = origin->source->count;
    hr_split_part *parts = hr_arena_calloc(origin->plan.arena, shares.count, sizeof *parts);
    if (!parts) return hr_no_memory(err);
    uint64_t key = hr_key(options->values.split_seed, HR_FOR_SPLIT);
    *split = (hr_split){.given = true,
                        .permutation = hr_permutation_make(key, records),
                        .parts = parts,
                        .part_count = shares.count};
    for (size_t i = 0; i < shares.count; i++) {
        parts[i] = (hr_split_part){llround(shares.items[i].from * (double)records),
                                   llround(shares.items[i].to * (double)records)};
        split->records += parts[i].to - parts[i].from;
    }
    return HR_OK;
}

static hr_status refuse_to_sift(const hr_resolved_options *options, hr_error *err)
{
    const hr_index_list *list = &options->indices;
    const char *what = !list->count   ? "a sampler, or an empty list,"
                       : list->rounds ? "a list that repeats a record"
                                      : "a list that is neither ascending nor shuffled";
    hr_error_set(err, HR_EINVAL, "indices: %s must seek, but ", what);
    if (options->shuffle_mode == HR_SHUFFLE_BUFFER)
        hr_error_append(err, "shuffle_mode=buffer does not; leave that out");
    else if (options->supplied.format)
        hr_error_append(err,
                        "%s are read in order; give a table in memory, or write the data to a file",
                        options->supplied.format->supply->examples);
    else
        hr_error_append(err, "these files can only be read from their start, as compressed ones "
                             "are; decompress or `headrace pack` them");
    return HR_EINVAL;
}

static hr_status take_indices(const hr_resolved_options *options, const hr_origin *origin,
                              hr_selection *whole, hr_error *err)
{
    hr_source *source = whole->source;
    whole->indices = options->indices;
    hr_status rc = hr_source_count(source, origin->pool, err);
    if (rc) return rc;
    rc = hr_index_list_check(&whole->indices, source->count, err);
    if (rc) {
        hr_error_prefix(err, "indices");
        return rc;
    }
    if (!hr_indices_must_seek(options) && !hr_seeks_anyway(whole))
        hr_index_list_begin_sifting(&whole->indices);
    return HR_OK;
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
    else if (hr_indices_must_seek(options) &&
             (shuffle == HR_SHUFFLE_BUFFER || source->access == HR_STREAMS))
        rc = refuse_to_sift(options, err);
    else if (shuffle == HR_SHUFFLE_GLOBAL && source->access == HR_STREAMS)
        rc = hr_fail(err, HR_EINVAL,
                     "shuffle_mode=global must seek, but these files can only be read from their "
                     "start, as compressed ones are; use shuffle_mode=buffer, or decompress or "
                     "`headrace pack` them");
    else if (shuffle == HR_SHUFFLE_GLOBAL || values->split || values->meta)
        rc = hr_source_count(source, origin->pool, err);
    if (rc) return rc;
    /* A program's stream of unknown length may be slow, and never end. */
    bool widens = options->mixes_rows && (!source->may_block || source->count >= 0);
    *whole = (hr_selection){.source = source,
                            .shuffle = shuffle,
                            .seed = values->seed,
                            .split_seed = values->split_seed,
                            .buffer_size = widens ? MANIFEST_BUFFER_SIZE : values->buffer_size,
                            .buffer_bytes = widens ? MANIFEST_BUFFER_BYTES : values->buffer_bytes,
                            .mixture = mixture,
                            .given_limit = values->limit < INT64_MAX ? values->limit : 0,
                            .limit = values->limit};
    if (values->split && !values->stratify) return make_split(options, origin, &whole->split, err);
    return options->indices.items ? take_indices(options, origin, whole, err) : HR_OK;
}

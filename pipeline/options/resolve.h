/* A reader's options as its parts need them: checked against each other, with defaults, and with
 * every text parsed. No part looks at the text of an option again. */
#pragma once

#include "pipeline/options/calls.h"
#include "pipeline/options/split.h"
#include "pipeline/options/supplied.h"
#include "queues/batch/batcher.h"
#include "queues/order/selection.h"

/* `batch_seconds` is resolved into so many `batch_tokens` for each second. */
#define HR_TICKS_PER_SECOND 1e6

typedef struct hr_resolved_options {
    /* With defaults for zeros, and the launcher's rank. Its pointers are the caller's, and last
     * only while the reader opens. All below lives in the arena. */
    hr_reader_options values;
    hr_strings sources, names;
    /* Each source is read apart, with a chain and a format from these, unless they are empty. */
    bool mixes_apart;
    hr_strings source_chains, source_formats;
    hr_supplied supplied;
    hr_format_calls formats;
    hr_step_calls steps;
    hr_buffer_type buffer_type;
    hr_shuffle shuffle_mode; /* HR_SHUFFLE_NONE if it is not given */
    hr_shares split;
    hr_index_list indices;
    /* The rows only name files, and nothing says how to shuffle. So they are all mixed, as the
     * files of a folder are. */
    bool mixes_rows;
    hr_last_batch last_batch;
    hr_pack_mode pack;
    hr_overlong overlong;
    bool skips;
    int64_t ranks_per_process; /* virtual ones, or 1 */
    bool has_buffer_bytes;     /* that were given */
    bool deals_by_size; /* virtual ranks use up records by their length, and not by their number */
    hr_settings *settings; /* with the budget */
} hr_resolved_options;

/* `accepted` comes from hr_reader_options_accept(). `filesystem` outlives the settings. */
hr_status hr_options_resolve(const hr_reader_options *accepted, const hr_filesystem *filesystem,
                             hr_arena *arena, hr_resolved_options *options, hr_error *err);
/* Has the settings share their notes and corrections with those of `reader`, which may be the same,
 * and adds what the steps ask of those. */
hr_status hr_options_attach(hr_resolved_options *options, const hr_settings *reader,
                            hr_arena *arena, hr_error *err);
/* For `mixes_rows`. `given` lacks the defaults. */
bool hr_mixes_rows(const hr_reader_options *given, hr_step_calls steps);
/* The options of one of its ranks, as if that virtual rank were a real one. */
hr_resolved_options hr_options_of_rank(const hr_resolved_options *options, int64_t which);
/* Whether there are indices that only a source which seeks can serve. Others may be sifted from the
 * blocks as they come, since they name each record once and leave the order to the source or to the
 * shuffle. An empty list stands for those that hr_reader_set_indices() may bring. */
bool hr_indices_must_seek(const hr_resolved_options *options);
/* A reference to the pool that the options ask for. NULL on failure. */
hr_pool *hr_options_pool(const hr_resolved_options *options, hr_error *err);

/* A parser chain, compiled against a source. */
#pragma once

#include "core/source/cursor.h"
#include "core/step/binder.h"
#include "io/trace.h"
#include "pipeline/open/origin.h"
#include "queues/batch/rows.h"

/* Of a record of a mixture: its source's number, and its index there. */
typedef struct hr_mixed_record {
    int64_t source, index;
} hr_mixed_record;

/* What it points to outlives the chain. */
typedef struct hr_chain_request {
    hr_source *source;
    const hr_origin *origin; /* of the source, or NULL */
    /* The records of all ranks, or NULL for the whole source. It lasts only while compiling. */
    const struct hr_selection *whole;
    hr_step_calls steps;
    const hr_settings *settings;
    hr_network *network;             /* the origin's, or NULL */
    hr_trace *trace;                 /* may be NULL */
    hr_seek_provider *seek_provider; /* may be NULL */
    const hr_binder *earlier;        /* of a chain whose steps this one may share, or NULL */
    uint64_t seed;
    int pass_bits; /* so many low bits of its epochs count the passes within the reader's epoch */
    bool defers;   /* its last step may leave an expansion to a device */
    bool meta;     /* adds `_index` and `_key`; the source is counted */
    bool valid;    /* adds `_valid`, always true */
    /* Samples will share batches, so all must have the sizes of the first valid one. */
    bool stacks;
    const char *bucket_by; /* may be NULL */
    bool skips;            /* bad records, so the first valid one may be far off */
    /* For the samples of a mixture, else NULL. `meta` then adds `_source` too, and counts nothing.
     */
    hr_mixed_record (*trace_back)(const hr_source *source, const hr_record *record);
} hr_chain_request;

typedef struct hr_probe hr_probe;

/* What a seat of the pool runs the chain with, whichever engine's job it does. NULL until used. */
typedef struct hr_seat_runners {
    struct hr_sample_runner *runner;
    struct hr_flat_runner *flat_runner; /* stays NULL unless the chain is flat */
} hr_seat_runners;

typedef struct hr_chain {
    hr_binder binder;
    hr_chain_request request;
    /* The origin's, but with a loaded program's rights even where the sources are the host's. */
    hr_filesystem step_filesystem;
    hr_settings step_settings;
    hr_layout layout; /* of its rows, whose slots are `binder.live` */
    bool emits;
    /* Its rows name files, which are worth fetching ahead; and some of those are at URLs. */
    bool names_files, names_urls;
    hr_recall recall;                                  /* its step that recalls samples, if any */
    int index_slot, key_slot, source_slot, valid_slot; /* -1 for those it lacks */
    /* Columns whose sizes come from a sample, and that sample's location. */
    int *checked, checked_count;
    const char *model;
    /* Set by the plan: the ragged columns that are packed, and so must be equally long. Unless
     * `longest` is 0, they may be no longer than that. */
    int *sequences, sequence_count;
    int64_t longest;
    const struct hr_measuring
        *measuring; /* NULL unless records are sorted before they are parsed */
    /* Of its step that takes other records, or NULL; and that step's number. */
    struct hr_partners *partners;
    int partner_step;
    const struct hr_selection *selection; /* set by the plan: what those are drawn from */
    hr_probe *probe;                      /* until hr_chain_start() */
    hr_seat_runners *seats;               /* from then on: HR_MAX_THREADS of them */
} hr_chain;

/* `chain` is zeroed. Free it after a failure too. */
hr_status hr_chain_compile(hr_chain *chain, const hr_chain_request *request, hr_error *err);
/* The same for an open origin. It fills in what of `request` follows from that and the options, and
 * has the origin serve the URLs that rows name. The chain must not move afterwards. */
hr_status hr_chain_compile_for(hr_chain *chain, hr_origin *origin,
                               const hr_resolved_options *options, const hr_rights *step_rights,
                               hr_chain_request request, hr_error *err);
/* By slot: whether a step reads it, or a row has it. NULL when out of memory. */
bool *hr_chain_needed_slots(const hr_chain *chain, hr_arena *arena);
/* Adds the source's first valid sample to `rows`. HR_END if there is no record. */
hr_status hr_chain_first_row(hr_chain *chain, hr_rows *rows, hr_error *err);
/* Ends the probing, and tells the source which of its fields are needed. Before any job runs. */
hr_status hr_chain_start(hr_chain *chain, hr_error *err);
void hr_chain_free(hr_chain *chain);

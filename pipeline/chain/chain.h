/* A parser chain, compiled against a source. */
#pragma once

#include "core/source/cursor.h"
#include "core/step/binder.h"
#include "io/trace.h"
#include "pipeline/cache/cache.h"
#include "pipeline/open/sources.h"
#include "queues/batch/rows.h"

/* What it points to outlives the chain. */
typedef struct hr_chain_request {
    hr_source *source;
    const hr_source_plan *plan; /* that opened it, or NULL */
    hr_spec spec;
    const hr_settings *settings;
    hr_trace *trace; /* may be NULL */
    hr_seek_provider *seek_provider; /* may be NULL */
    uint64_t seed;
    bool defers; /* its last step may leave an expansion to a device */
    bool meta;   /* adds `_index` and `_key`; the source is counted */
    bool valid;  /* adds `_valid`, always true */
    /* Samples will share batches, so all must have the sizes of the first sound one. */
    bool stacks;
    bool skips; /* bad records, so the first sound one may be far off */
} hr_chain_request;

typedef struct hr_probe hr_probe;

typedef struct hr_chain {
    hr_binder binder; /* first, so that its callbacks find the chain */
    hr_chain_request request;
    hr_layout layout; /* of its rows, whose slots are `binder.live` */
    bool emits;
    hr_cache *cache;                      /* its `cache` step, or NULL */
    int index_slot, key_slot, valid_slot; /* -1 for those it lacks */
    /* Columns whose sizes come from a sample, and that sample's place. */
    int *checked, checked_count;
    const char *model;
    hr_probe *probe; /* until hr_chain_end_probing() */
} hr_chain;

/* The steps of `text`, which may be NULL, after `plugin(parser)` if that is given. */
hr_status hr_chain_parse(const char *parser, const char *text, hr_arena *arena, hr_spec *spec,
                         hr_error *err);
/* `chain` is zeroed. Free it after a failure too. */
hr_status hr_chain_compile(hr_chain *chain, const hr_chain_request *request, hr_error *err);
/* Adds the source's first sound sample to `rows`. HR_END if there is no record. */
hr_status hr_chain_first_row(hr_chain *chain, hr_rows *rows, hr_error *err);
/* For a step that needs records' indexes. The request has a plan. */
hr_status hr_chain_count_source(hr_chain *chain, hr_error *err);
/* Frees what was needed to look at records. */
void hr_chain_end_probing(hr_chain *chain);
void hr_chain_free(hr_chain *chain);

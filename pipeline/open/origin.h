/* Where a reader's records come from: its open source, and all that this needs and has found. */
#pragma once

#include "pipeline/open/network.h"
#include "pipeline/open/sources.h"
#include "pipeline/options/resolve.h"
#include "readers/index/indexed.h"

/* Zeroed is closed. It must not move once its filesystem has been given to the settings. */
typedef struct hr_origin {
    hr_source *source;
    const char *format;  /* the name of the reader in use */
    hr_source_plan plan; /* that opened the source */
    hr_buf notes;        /* lines for the user */
    hr_buf files;        /* of hr_source_file */
    hr_index_request index;
    hr_network network;
    hr_pool *pool; /* for passes over the source: the I/O pool if it has URLs */
} hr_origin;

/* The pool and the arena outlive the origin. Close it after a failure too. */
hr_status hr_origin_open(hr_origin *origin, const hr_resolved_options *options, hr_pool *pool,
                         hr_arena *arena, hr_error *err);
/* Likewise, but makes and stores every record index anew. `origin->index` gets the totals. */
hr_status hr_origin_index(hr_origin *origin, const hr_resolved_options *options,
                          hr_index_policy policy, hr_pool *pool, hr_arena *arena, hr_error *err);
/* For a chain that reads URLs: starts the I/O pool, or gives it a thread for each connection. */
hr_status hr_origin_serve_urls(hr_origin *origin, hr_error *err);
/* The records of one of several sources that are read one after the other. */
hr_status hr_origin_count_one(const hr_origin *origin, size_t which, int64_t *records,
                              hr_error *err);
void hr_origin_close(hr_origin *origin);

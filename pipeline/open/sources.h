/* From what the user named to one open source: paths expanded, formats detected, sources joined. */
#pragma once

#include "pipeline/options/calls.h"
#include "pipeline/options/supplied.h"

typedef struct hr_source_file {
    hr_path path;
    bool stamped;         /* it is one record, and its source has a stamp for it */
    const char *sidecars; /* those of its format */
} hr_source_file;

/* All that it points to outlives the source. */
typedef struct hr_source_plan {
    hr_strings sources;   /* at least one */
    hr_strings names;     /* empty, or one per source */
    hr_supplied supplied; /* in place of `sources` */
    hr_format_calls formats;
    hr_step_calls steps; /* of which the first may ask for a framing */
    const hr_settings *settings;
    hr_buffer_type buffer_type;
    int64_t block_records;
    hr_index_request *index; /* NULL unless containers should become addressable */
    hr_pool *pool;
    hr_buf *notes;
    hr_buf *files; /* optional: gets an hr_source_file for each file that is read */
    hr_arena *arena;
} hr_source_plan;

/* `*format` names the reader in use; those of sources side by side are joined by '+'. */
hr_status hr_sources_open(const hr_source_plan *plan, hr_source **source, const char **format,
                          hr_error *err);

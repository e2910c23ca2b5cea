/* Storing the seek indexes of a source ahead of time. */
#pragma once

#include "pipeline/open/seek_stores.h"

typedef struct hr_seek_progress {
    const char *path;      /* of the file that is written */
    int64_t records;       /* to read, or -1 if unknown */
    int64_t samples;       /* read so far */
    int64_t recognised;    /* encoded files of the kind in them */
    int64_t indexed;       /* those that have an index */
    int64_t indexed_bytes; /* of those files */
    int64_t written_bytes; /* 0 until the last report, and if no file is written */
    bool finished;         /* this is the last report */
} hr_seek_progress;

typedef void hr_seek_report_fn(void *data, const hr_seek_progress *progress);

/* Reads the source once, up to the first step whose `seek_kind` is the chosen one, and indexes each
 * file of that kind in its fields. The result appears only once complete, and only if it has an
 * entry. `report` is called on this thread after each batch, and once at the end.
 *
 * The options have been through hr_reader_options_accept(). */
hr_status hr_seek_index_source(const hr_reader_options *options, const hr_seek_choice *choice,
                               hr_seek_report_fn *report, void *data, hr_error *err);

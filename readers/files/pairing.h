/* Puts folders that are read side by side in step, so that each record has files of one stem.
 * One of them leads, and keeps its order: the first whose files are each a record, or the first. */
#pragma once

#include "readers/files/splits.h"

/* A source while it is opened, alone or as one of those that `names` joins. */
typedef struct hr_named_source {
    const char *given;
    const hr_format *format;
    bool detected; /* the format was not named */
    hr_source_request *request;
    hr_source *source;
    hr_mixed_splits splits;
    bool follows_files;     /* its files have been put in the order of whole files */
    bool needs_whole_files; /* see hr_pair_paths() */
} hr_named_source;

/* For sources that have their options, but are not open. Orders the paths of those whose files hold
 * records. Where such a source lacks a partner, only a reader of whole files can make that a bad
 * record: the caller gives it one if it `needs_whole_files`. What is made goes in `arena`. */
hr_status hr_pair_paths(hr_named_source *sources, size_t count, hr_arena *arena, hr_error *err);
/* Once they are open, orders the records of those that take whole files. */
hr_status hr_pair_records(hr_named_source *sources, size_t count, hr_error *err);

/* Sources with a whole file per record, and perhaps a label, such as `folder` and `list`. */
#pragma once

#include "core/source/source.h"

typedef struct hr_file_entry {
    const char *path;    /* of a bad entry, its location */
    const char *problem; /* NULL unless it is bad */
    hr_bytes name;       /* of its class */
    union {
        int64_t label;
        float fraction; /* in its place, where the set has `fractions` */
    };
} hr_file_entry;

/* How its files find their partners under `names`. */
enum { HR_PAIR_BY_STEM, HR_PAIR_BY_POSITION };

/* A reader's own struct starts with this one. */
typedef struct hr_file_set {
    hr_source source;
    hr_buf entries;
    int pair_by;
    bool fractions;
} hr_file_set;

extern const hr_source_ops hr_file_set_ops;

/* As their read(), for a source with other fields: sets only `data`. */
hr_status hr_file_set_read(hr_source *source, const hr_record *record, hr_sample *sample, int slot,
                           hr_error *err);
/* Numbers the entries' names by `classes`, or if that is empty, in bytewise order. */
hr_status hr_file_set_number(hr_file_set *set, hr_strings classes, hr_error *err);
/* Sets the fields and the count, once all entries are there. */
void hr_file_set_finish(hr_file_set *set, bool labelled);

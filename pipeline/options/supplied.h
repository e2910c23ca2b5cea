/* A source that the program hands in through an option of its own, in place of paths. */
#pragma once

#include "core/source/source.h"

#include <headrace/reader.h>

/* Zeroed if the options name paths. */
typedef struct hr_supplied {
    const hr_format *format; /* that reads it, and has a `supply` */
    const void *given;       /* the option's value, which lasts only while the reader opens */
} hr_supplied;

/* The options need not have been accepted, since a source is released even if they are wrong. */
hr_supplied hr_supplied_find(const hr_reader_options *options);
/* What to call once its reader has closed, or has failed to open. */
hr_release hr_supplied_release(hr_supplied supplied);

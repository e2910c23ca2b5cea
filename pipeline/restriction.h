/* Opening a reader for a loaded program. */
#pragma once

#include "io/files/rights.h"

#include <headrace/reader.h>

/* Zeroed restricts nothing. */
typedef struct hr_restriction {
    const hr_rights *rights; /* which outlive the reader */
    bool only_steps;         /* the host itself has named the sources */
} hr_restriction;

/* As hr_reader_open(). */
hr_reader *hr_reader_open_restricted(const hr_reader_options *options, hr_restriction restriction);

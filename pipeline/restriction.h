/* What a program needs of a reader beyond the public calls, above all a way to restrict it. */
#pragma once

#include "core/base/bytes.h"
#include "io/files/rights.h"

#include <headrace/reader.h>

/* Zeroed restricts nothing. */
typedef struct hr_restriction {
    const hr_rights *rights; /* which outlive the reader */
    bool only_steps;         /* the host itself has named the sources */
} hr_restriction;

/* As hr_reader_open(). */
hr_reader *hr_reader_open_restricted(const hr_reader_options *options, hr_restriction restriction);
/* The `notes` of its statistics, at a cost that each batch can bear. */
hr_bytes hr_reader_notes(hr_reader *reader);

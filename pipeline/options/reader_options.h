/* The table of a reader's options. */
#pragma once

#include "core/options/options.h"

#include <headrace/reader.h>

/* Offsets are into hr_reader_options, where a switch is an int, a choice its text, a list of texts
 * ends with NULL, and a list of numbers is followed by its count. Defaults are for the help only,
 * since zero stands for them. */
extern const hr_option hr_reader_option_table[];

/* Copies a struct of any release into one of this release, and checks each value alone. */
hr_status hr_reader_options_accept(const hr_reader_options *given, hr_reader_options *options,
                                   hr_error *err);

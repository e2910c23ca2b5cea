/* The table of a reader's options. */
#pragma once

#include "core/options/options.h"

#include <headrace/reader.h>

/* Of `pack_overlong`, in the order of hr_overlong. */
#define HR_OVERLONG_CHOICES "split|truncate|drop|fail"

/* Offsets are into hr_reader_options, where a switch is an int, a choice its text, a list of texts
 * ends with NULL, and a list of numbers is followed by its count. Zero stands for the default. */
extern const hr_option hr_reader_option_table[];

/* Copies a struct of any release into one of this release, and checks each value alone. */
hr_status hr_reader_options_accept(const hr_reader_options *given, hr_reader_options *options,
                                   hr_error *err);
/* Gives each number that is zero the table's default, if it has one. */
void hr_reader_options_fill_defaults(hr_reader_options *options);

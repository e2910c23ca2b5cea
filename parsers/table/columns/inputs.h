/* The inputs of a step that treats several fields alike, each by itself. */
#pragma once

#include "core/step/parser.h"

/* Its options `in` and `keep`. */
typedef struct hr_field_choice {
    hr_strings in, keep;
} hr_field_choice;

/* The fields that `in` names, which must fit. Without it, all that fit but those to keep, which may
 * be none. `wanted` words the error, and with a NULL `fits` anything does. The fields stay in the
 * sample, for hr_bind_replace(). */
hr_status hr_choose_inputs(hr_binder *binder, hr_field_choice choice,
                           bool (*fits)(const hr_field *), const char *wanted, hr_slots *slots,
                           hr_error *err);

/* Checks that a list has one number for all columns, or one for each. `name` is its option's. */
hr_status hr_check_per_column(const char *name, size_t given, size_t columns, hr_error *err);

#define HR_FIELD_CHOICE_OPTIONS(state, in_help)                                                  \
    {.name = "in",                                                                               \
     .help = (in_help),                                                                          \
     .type = HR_OPT_STRINGS,                                                                     \
     .offset = offsetof(state, choice.in),                                                       \
     .flags = HR_NAMES_FIELDS},                                                                  \
    {                                                                                            \
        .name = "keep", .help = "Without `in`: fields that stay as they are (label)",            \
        .type = HR_OPT_STRINGS, .offset = offsetof(state, choice.keep), .flags = HR_NAMES_FIELDS \
    }

/* Option tables. One table gives a reader's or parser's defaults, validation and help. */
#pragma once

#include "core/options/spec.h"

/* In the comments, the C type at the option's offset. A list also accepts a lone value. */
typedef enum hr_option_type {
    HR_OPT_BOOL = 1, /* bool */
    HR_OPT_INT,      /* int64_t */
    HR_OPT_FLOAT,    /* double; may be written as a fraction, such as 1/255 */
    HR_OPT_STRING,   /* const char * */
    HR_OPT_CHOICE,   /* int: the index in `choices` */
    HR_OPT_DTYPE,    /* hr_dtype */
    HR_OPT_INTS,     /* hr_ints */
    HR_OPT_FLOATS,   /* hr_floats */
    HR_OPT_STRINGS,  /* hr_strings */
    HR_OPT_ANY,      /* const hr_literal *, for the owner to interpret */
    HR_OPT_REST      /* hr_arguments: every key=value that the table lacks */
} hr_option_type;

enum {
    HR_POSITIONAL = 1, /* may be given without its name, in the table's order */
    HR_REQUIRED = 2,
    HR_VARIADIC = 4, /* a list that takes all remaining positional values */
    /* What is done with the file or folder that the value names. */
    HR_READS_PATH = 8,
    HR_WRITES_PATH = 16,
    HR_LOADS_CODE = 32,
    /* In the reader's own table: a loaded program may set it, within its rights to files. */
    HR_PROGRAM_MAY_SET = 64,
    /* A step's list of the sample's fields. The binder expands its globs, and checks its names. */
    HR_NAMES_FIELDS = 128,
    /* What the step gives to hr_bind_content(), if anything, stands for this value. A state then
     * fits the same file under any path. */
    HR_KNOWN_BY_CONTENT = 256
};

typedef struct hr_ints {
    const int64_t *items;
    size_t count;
} hr_ints;

typedef struct hr_floats {
    const double *items;
    size_t count;
} hr_floats;

typedef struct hr_strings {
    const char *const *items;
    size_t count;
} hr_strings;

/* A table ends with {0}. */
typedef struct hr_option {
    const char *name;
    const char *help;
    hr_option_type type;
    size_t offset;
    const char *def;     /* as a user would write it; NULL leaves the value zeroed */
    double min, max;     /* of each number given, inclusive; unchecked if both are 0 */
    const char *choices; /* "keep|drop|pad" */
    unsigned flags;
    const char *other_names; /* "a|b": what other tools call it, for suggestions only */
} hr_option;

/* Fills the zeroed struct `values`, with strings and lists in `arena`. `table` may be NULL.
 * Errors start with "column N: ". */
hr_status hr_options_apply(const hr_option *table, const hr_call *call, hr_arena *arena,
                           void *values, hr_error *err);
/* Converts one value into `target`, as `option` says. For owners of an HR_OPT_ANY. */
hr_status hr_option_convert(const hr_option *option, const hr_literal *literal, hr_arena *arena,
                            void *target, hr_error *err);
/* Whether some option of the table, which may be NULL, has the flag. */
bool hr_options_have_flag(const hr_option *table, unsigned flag);
/* The index of `text` in "a|b|c", or -1. */
int hr_choice_index(const char *choices, const char *text);
/* Appends "; did you mean ...?" with the choice of "a|b|c" that `text` is a near miss of, if any.
 */
void hr_error_suggest_choice(hr_error *err, const char *choices, const char *text);
const char *hr_option_type_name(const hr_option *option);

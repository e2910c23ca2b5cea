/* A field that a chain asks of a self-describing record: NAME[:TYPE][:COUNT|:ragged]. */
#pragma once

#include "core/parser.h"
#include "core/span.h"

/* For `count`, besides HR_VARIES and a positive number. */
enum { HR_COUNT_UNKNOWN = 0, HR_COUNT_SCALAR = -2 };

typedef struct hr_feature {
    const char *name;
    hr_dtype dtype; /* 0 while unknown; HR_UINT8 for text */
    bool is_text;
    int64_t count;        /* of values in a record, or in a step */
    bool has_steps;       /* it is a list of such lists */
    const char *fallback; /* the default as written, or NULL */
    uint64_t fallback_number;
    int slot;
} hr_feature;

hr_status hr_feature_parse(const char *text, hr_arena *arena, hr_feature *feature, hr_error *err);

/* Hands out the option `default`: one for all features or one for each, where none is none. */
hr_status hr_features_take_defaults(hr_feature *features, size_t count, hr_strings defaults,
                                    hr_error *err);

/* Adds its field, once its type and count are known. */
hr_status hr_feature_bind(hr_feature *feature, hr_binder *binder, hr_error *err);

/* Whether a record may have `count` values. If not, hr_feature_miscount() says why. */
static inline bool hr_feature_allows(const hr_feature *feature, int64_t count)
{
    return feature->count == HR_VARIES ||
           count == (feature->count == HR_COUNT_SCALAR ? 1 : feature->count);
}
hr_status hr_feature_miscount(const hr_feature *feature, int64_t count, hr_error *err);

/* For a record without it: a ragged field is empty, and another gets its default or fails. */
hr_status hr_feature_set_missing(const hr_feature *feature, hr_sample *sample, hr_error *err);

/* Room for the offsets of `count` sequences at one level within the sample, the first set to 0.
 * NULL when out of memory. */
int64_t *hr_feature_offsets(const hr_feature *feature, hr_sample *sample, int level, size_t count);

#define HR_FEATURE_OPTIONS(state, names_help)                                                    \
    {.name = "names",                                                                            \
     .help = (names_help),                                                                       \
     .type = HR_OPT_STRINGS,                                                                     \
     .offset = offsetof(state, names),                                                           \
     .flags = HR_POSITIONAL | HR_VARIADIC},                                                      \
    {                                                                                            \
        .name = "default",                                                                       \
        .help = "For a missing value: one for all names, or a list with one or `none` for each", \
        .type = HR_OPT_STRINGS, .offset = offsetof(state, defaults)                              \
    }

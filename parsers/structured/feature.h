/* A field that a chain asks of a self-describing record: NAME[:TYPE][:COUNT|:ragged]. */
#pragma once

#include "core/step/parser.h"
#include "parsers/tensor/learn.h"
#include "parsers/text/names.h"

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
    /* What the first records showed. */
    struct {
        bool present, counts_differ, has_text;
        hr_dtype dtype; /* 0 if no value told */
        int64_t count;  /* of the first that had one, or -1 */
    } seen;
} hr_feature;

hr_status hr_feature_parse(const char *text, hr_arena *arena, hr_feature *feature, hr_error *err);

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

/* The features of a step: those that its options name, or else all that the first records have. */
typedef struct hr_features {
    hr_strings asked, defaults; /* the options */
    hr_buf items;               /* of hr_feature */
    hr_arena *arena;
    hr_string_table names; /* of the items, then of others that the first records have */
} hr_features;

static inline size_t hr_features_count(const hr_features *features)
{
    return HR_BUF_COUNT(features->items, hr_feature);
}

static inline hr_feature *hr_features_at(const hr_features *features, size_t index)
{
    return HR_BUF_ITEMS(features->items, hr_feature) + index;
}

/* Adds those that were asked for, and shows `learn` the first records in `slot`. It does that twice
 * if there are globs among the names. */
hr_status hr_features_learn(hr_features *features, hr_binder *binder, int slot, hr_learner *learn,
                            void *state, hr_error *err);
/* Notes that a record has this name. `*feature` is NULL if it is not wanted. */
hr_status hr_features_meet(hr_features *features, hr_bytes name, hr_feature **feature,
                           hr_error *err);
/* Settles their types and adds their fields. A count that is unknown must be set first. One that
 * was not asked for, and whose type no record told, gets no field: its slot is -1. */
hr_status hr_features_bind(hr_features *features, hr_binder *binder, hr_error *err);
void hr_features_free(hr_features *features);

#define HR_FEATURE_OPTIONS(state, names_help)                                                    \
    {.name = "names",                                                                            \
     .help = (names_help),                                                                       \
     .type = HR_OPT_STRINGS,                                                                     \
     .offset = offsetof(state, features.asked),                                                  \
     .flags = HR_POSITIONAL | HR_VARIADIC},                                                      \
    {                                                                                            \
        .name = "default",                                                                       \
        .help = "For a missing value: one for all names, or a list with one or `none` for each", \
        .type = HR_OPT_STRINGS, .offset = offsetof(state, features.defaults)                     \
    }

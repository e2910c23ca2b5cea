/* Finding the valid name nearest to a mistaken one. */
#pragma once

#include "core/base/error.h"

/* Start with `{.given = name}`, and offer every valid name. */
typedef struct hr_suggestion {
    const char *given;
    const char *best;
    size_t distance;
    bool is_part;     /* the given name lies within the best */
    char listed[900]; /* the first valid names */
    size_t listed_size;
} hr_suggestion;

void hr_suggest(hr_suggestion *suggestion, const char *valid);
/* Offers a name that other tools know by one of "a|b", which may be NULL. */
void hr_suggest_known_as(hr_suggestion *suggestion, const char *valid, const char *other_names);
/* Whether the best, which there must be, is so near that the given name is likely a slip for it. */
bool hr_suggestion_is_near(const hr_suggestion *suggestion);
/* Appends "; did you mean 'best'?" and returns true, unless the best is too far to be meant. */
bool hr_error_suggest(hr_error *err, const hr_suggestion *suggestion);
/* The same, or else "; the `plural` are: a, b". */
void hr_error_suggest_or_list(hr_error *err, const hr_suggestion *suggestion, const char *plural);

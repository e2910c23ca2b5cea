/* Finding the valid name nearest to a mistaken one. */
#pragma once

#include "core/base/error.h"

/* Start with `{.given = name}`, and offer every valid name. */
typedef struct hr_suggestion {
    const char *given;
    const char *best;
    size_t distance;
} hr_suggestion;

void hr_suggest(hr_suggestion *suggestion, const char *valid);
/* Whether the best, which there must be, is so near that the given name is likely a slip for it. */
bool hr_suggestion_is_near(const hr_suggestion *suggestion);
/* Appends "; did you mean 'best'?", if anything was offered. */
void hr_error_suggest(hr_error *err, const hr_suggestion *suggestion);

#include "core/base/suggest.h"

#include <string.h>

#define COMPARED 63

/* Levenshtein's, over the first COMPARED bytes. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, COMPARED), b_length = strnlen(b, COMPARED), row[COMPARED + 1];
    for (size_t j = 0; j <= COMPARED; j++) row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t replace = diagonal + (a[i] != b[j]), shift = HR_MIN(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = HR_MIN(replace, shift);
        }
    }
    return row[b_length];
}

void hr_suggest(hr_suggestion *suggestion, const char *valid)
{
    size_t distance = edit_distance(suggestion->given, valid);
    /* "flip" is nearer to "random_flip" than to any name of its own length. */
    if (strlen(suggestion->given) > 2 && strstr(valid, suggestion->given))
        distance = HR_MIN(distance, 2);
    if (suggestion->best && distance >= suggestion->distance) return;
    suggestion->best = valid;
    suggestion->distance = distance;
}

void hr_error_suggest(hr_error *err, const hr_suggestion *suggestion)
{
    if (suggestion->best) hr_error_append(err, "; did you mean '%s'?", suggestion->best);
}

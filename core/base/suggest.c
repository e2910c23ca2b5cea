#include "core/base/suggest.h"

#include "core/base/span.h"

#define COMPARED 63

/* What an edit costs. Another case costs 1, so it matters only between names otherwise as near. */
#define EDIT (COMPARED + 1)

static size_t cost_of_replacing(char a, char b)
{
    if (a == b) return 0;
    return hr_lower((uint8_t)a) == hr_lower((uint8_t)b) ? 1 : EDIT;
}

/* Levenshtein's over the first COMPARED bytes, where swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, COMPARED), b_length = strnlen(b, COMPARED);
    size_t rows[3][COMPARED + 1];
    for (size_t j = 0; j <= COMPARED; j++) rows[0][j] = j * EDIT;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i * EDIT;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replace = above[j - 1] + cost_of_replacing(a[i - 1], b[j - 1]);
            row[j] = HR_MIN(replace, HR_MIN(row[j - 1], above[j]) + EDIT);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = HR_MIN(row[j], two_above[j - 2] + EDIT);
        }
    }
    return rows[a_length % 3][b_length];
}

void hr_suggest(hr_suggestion *suggestion, const char *valid)
{
    size_t distance = edit_distance(suggestion->given, valid);
    /* "flip" is nearer to "random_flip" than to any name of its own length. */
    if (strlen(suggestion->given) > 2 && strstr(valid, suggestion->given))
        distance = HR_MIN(distance, (size_t)2 * EDIT);
    if (suggestion->best && distance >= suggestion->distance) return;
    suggestion->best = valid;
    suggestion->distance = distance;
}

bool hr_suggestion_is_near(const hr_suggestion *suggestion)
{
    size_t most_edits = HR_MIN(strlen(suggestion->given) / 4, 2);
    return suggestion->distance / EDIT <= most_edits;
}

void hr_error_suggest(hr_error *err, const hr_suggestion *suggestion)
{
    if (suggestion->best) hr_error_append(err, "; did you mean '%s'?", suggestion->best);
}

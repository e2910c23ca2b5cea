#include "core/base/suggest.h"

#include "core/base/span.h"

#include <stdio.h>

#define COMPARED 63
/* Two edits make another word of a shorter name. */
#define LONG_NAME 6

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

static void list(hr_suggestion *suggestion, const char *valid)
{
    static const char more[] = ", ...";
    size_t used = suggestion->listed_size, room = sizeof suggestion->listed;
    if (used == room) return;
    char *end = suggestion->listed + used;
    if (used + strlen(", ") + strlen(valid) + sizeof more <= room) {
        suggestion->listed_size += (size_t)sprintf(end, "%s%s", used ? ", " : "", valid);
    } else {
        memcpy(end, more, sizeof more);
        suggestion->listed_size = room;
    }
}

void hr_suggest(hr_suggestion *suggestion, const char *valid)
{
    list(suggestion, valid);
    size_t distance = edit_distance(suggestion->given, valid);
    /* "flip" is nearer to "random_flip" than to any name of its own length. */
    bool is_part = strlen(suggestion->given) > 2 && strstr(valid, suggestion->given);
    if (is_part) distance = HR_MIN(distance, (size_t)2 * EDIT);
    bool wins_tie = distance == suggestion->distance && is_part && !suggestion->is_part;
    if (suggestion->best && distance >= suggestion->distance && !wins_tie) return;
    suggestion->best = valid;
    suggestion->distance = distance;
    suggestion->is_part = is_part;
}

void hr_suggest_known_as(hr_suggestion *suggestion, const char *valid, const char *other_names)
{
    hr_suggest(suggestion, valid);
    for (const char *at = other_names; at && *at; at += *at == '|') {
        hr_bytes name = {(const uint8_t *)at, strcspn(at, "|")};
        at += name.size;
        if (!hr_bytes_alike(name, hr_text_bytes(suggestion->given))) continue;
        suggestion->best = valid;
        suggestion->distance = 0;
    }
}

bool hr_suggestion_is_near(const hr_suggestion *suggestion)
{
    size_t most_edits = HR_MIN(strlen(suggestion->given) / 4, 2);
    return suggestion->distance / EDIT <= most_edits;
}

/* An error is certain, so its guess may be bolder than that of a note. */
bool hr_error_suggest(hr_error *err, const hr_suggestion *suggestion)
{
    size_t length = strlen(suggestion->given);
    size_t most_edits = length < 2 ? 0 : length < LONG_NAME ? 1 : 2;
    if (!suggestion->best || (!suggestion->is_part && suggestion->distance / EDIT > most_edits))
        return false;
    hr_error_append(err, "; did you mean '%s'?", suggestion->best);
    return true;
}

void hr_error_suggest_or_list(hr_error *err, const hr_suggestion *suggestion, const char *plural)
{
    if (!hr_error_suggest(err, suggestion) && suggestion->best)
        hr_error_append(err, "; the %s are: %s", plural, suggestion->listed);
}

/* Texts for the scanners of known patterns, on x86 and on Arm alike. */
#pragma once

#include "core/base/alloc.h"
#include "core/random/rng.h"
#include "parsers/tokenizer/patterns/pattern.h"

enum { MOST_TEXT_BYTES = 400, TEXT_ROOM = MOST_TEXT_BYTES + 4 + HR_PAD };

static const hr_pattern_rules all_rules[] = {
    {.family = HR_GPT2},
    {HR_GPT2, .most_digits = 1},
    {HR_CL100K, .most_digits = 3},
    {HR_CL100K, .most_digits = 1},
    {HR_CL100K, .most_digits = 1, .marks_are_letters = true},
    {HR_O200K, .most_digits = 3},
    {HR_O200K, .most_digits = 1, .no_contractions = true},
};

/* Each class in each size, the neighbours of ASCII's ranges, and the parts of contractions. */
// clang-format off
static const char *const pieces[] = {
    " ", " ", "\n", "\r", "\t", "\v", "\xC2\x85", "\u00A0", "\u3000",
    "a", "z", "A", "Z", "s", "\u00E9", "\u00C9", "\u01C5", "\u02B0", "\u4E2D", "\U0001D400",
    "\U00020000", "\u0301", "\u093E", "\U000E0100",
    "0", "9", "\u00B2", "\u0967", "\U0001D7CE", "\U00011DE0",
    "/", "/", ":", "@", "[", "`", "{", "\b", "\x0E", "\x1F", "\x7F", "\u00A7", "\u2019", "\U0001F600",
    "'", "'s", "'T", "'re", "'vE", "'ll", "'l", "'m", "'d", "'\u017F",
};
// clang-format on

/* A text draws on only a few pieces, so that they meet in every order. More follow its end, where a
 * scanner must not heed them. Returns its size. */
static size_t random_text(hr_rng *random, uint8_t text[TEXT_ROOM])
{
    const char *chosen[8];
    size_t kinds = 2 + hr_rng_below(random, HR_COUNT(chosen) - 1);
    for (size_t i = 0; i < HR_COUNT(chosen); i++)
        chosen[i] = pieces[hr_rng_below(random, HR_COUNT(pieces))];
    size_t wanted = 1 + hr_rng_below(random, MOST_TEXT_BYTES), size = 0;
    for (size_t at = 0; at < TEXT_ROOM;) {
        const char *piece = chosen[hr_rng_below(random, kinds)];
        size_t times = hr_rng_below(random, 24) ? 1 : hr_rng_below(random, 70);
        for (; times && at < TEXT_ROOM; times--) {
            for (const char *byte = piece; *byte && at < TEXT_ROOM; byte++) text[at++] = *byte;
            if (!size && at >= wanted) size = at;
        }
    }
    return size;
}

/* Whether the scanner finds the words that plain C does, when it is asked for so many at a time. */
static bool scans_as_plain_c(const hr_pattern *pattern, hr_bytes text, size_t wanted)
{
    uint32_t expected[TEXT_ROOM] = {0}, edges[TEXT_ROOM + HR_EDGE_SLACK] = {0};
    size_t total = hr_pattern_scan_c(pattern, text, expected, SIZE_MAX), count = 0;
    while (count < total) {
        size_t found = pattern->scan(pattern, text, edges + count, wanted);
        if (found < HR_MIN(wanted, total - count) || found > total - count) return false;
        count += found;
    }
    return memcmp(edges, expected, (total + 1) * sizeof *edges) == 0;
}

/* Extended grapheme clusters, by Unicode's annex 29. */
#pragma once

#include "parsers/tokenizer/unicode/unicode.h"

/* The end of the cluster that starts at `at`, before `end`. The two halves of a flag count as two
 * clusters. */
const uint8_t *hr_grapheme_end(const hr_unicode *unicode, const uint8_t *at, const uint8_t *end);

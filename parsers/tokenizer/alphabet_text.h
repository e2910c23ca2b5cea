/* Texts for a vocabulary of characters, as alphabet_file.c makes it. HR_PAD readable bytes must
 * follow each text. */
#pragma once

#include "parsers/tokenizer/parts/utf8_check.h"
#include "parsers/tokenizer/tokenizer.h"

/* Gives letters the case in which the vocabulary has them. */
typedef struct hr_case_matcher {
    const hr_tokenizer *tokenizer;
    hr_utf8_check_kernel *check;
    uint32_t *others; /* by code point: what to put in its place, or 0 */
} hr_case_matcher;

/* These two return false when out of memory. */
bool hr_case_matcher_init(hr_case_matcher *matcher, const hr_tokenizer *tokenizer,
                          hr_binder *binder);
/* It leaves a text that is not UTF-8 for the encoder to refuse. */
bool hr_match_case(const hr_case_matcher *matcher, hr_sample *sample, hr_bytes *text);

/* The first character of valid UTF-8 that the vocabulary lacks. Empty if there is none. */
hr_bytes hr_first_unknown_character(const hr_tokenizer *tokenizer, hr_bytes text);

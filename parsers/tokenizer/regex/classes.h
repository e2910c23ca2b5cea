/* Reads the parts of an Oniguruma pattern that stand for one character. */
#pragma once

#include "parsers/tokenizer/regex/code_set.h"

#define HR_REGEX_MAX_DEPTH 32
#define HR_REGEX_TOO_DEEP "groups or classes nested over 32 deep"

typedef struct hr_regex_reader {
    const uint8_t *start, *at, *end;
    int depth; /* of groups and classes */
    hr_error *err;
} hr_regex_reader;

/* Moves past the text if it comes next. */
static inline bool hr_regex_take(hr_regex_reader *reader, const char *text)
{
    hr_bytes rest = {reader->at, (size_t)(reader->end - reader->at)};
    if (!hr_starts_with(rest, text, strlen(text))) return false;
    reader->at += strlen(text);
    return true;
}

/* Names the part of the pattern that starts at `at`. It yields HR_EINVAL. */
hr_status hr_regex_refuse(const hr_regex_reader *reader, const uint8_t *at, const char *what);

#define HR_NO_LITERAL UINT32_MAX

/* Reads a character, an escape or a class into `set`, which is empty. `*literal` is the character
 * if it was just one. The reader is not at its end. */
hr_status hr_regex_read_set(hr_regex_reader *reader, bool ignores_case, hr_code_set *set,
                            uint32_t *literal);
/* What \w means outside a class, and to \b. */
void hr_regex_add_words(hr_code_set *set);

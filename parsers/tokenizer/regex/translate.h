/* `tokenizers` matches with Oniguruma, whose syntax and Unicode are not those of PCRE2. So PCRE2
 * never sees characters. It matches a text of symbols, a byte for each character, and the pattern
 * that it gets lists the symbols of each class. */
#pragma once

#include "parsers/tokenizer/regex/code_set.h"

#define HR_REGEX_MAX_BYTES 8192

/* Gives the alphabet, whose runs the caller frees also after a failure, and appends the new pattern
 * to `plain`. `counted` gets the same, with a callout before and after each repeat that has no
 * bound. What cannot be carried over exactly is HR_EINVAL. */
hr_status hr_regex_translate(hr_bytes pattern, hr_symbol_map *alphabet, hr_buf *plain,
                             hr_buf *counted, hr_error *err);

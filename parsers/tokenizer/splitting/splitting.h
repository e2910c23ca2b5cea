/* The pre-tokenizers, and what they share. */
#pragma once

#include "parsers/tokenizer/parts/pre_tokenizer.h"

extern const hr_pre_tokenizer hr_pre_tokenizer_bert, hr_pre_tokenizer_byte_level,
    hr_pre_tokenizer_delimiter, hr_pre_tokenizer_digits, hr_pre_tokenizer_fixed_length,
    hr_pre_tokenizer_metaspace, hr_pre_tokenizer_punctuation, hr_pre_tokenizer_split,
    hr_pre_tokenizer_whitespace, hr_pre_tokenizer_whitespace_split;

/* What becomes of a delimiter. */
typedef enum hr_split_behavior {
    HR_SPLIT_REMOVED,
    HR_SPLIT_ISOLATED,
    HR_SPLIT_MERGED_WITH_PREVIOUS,
    HR_SPLIT_MERGED_WITH_NEXT,
    HR_SPLIT_CONTIGUOUS
} hr_split_behavior;

/* Reads `behavior`, which is Isolated if absent. */
hr_status hr_split_behavior_load(const hr_json_token *json, hr_split_behavior *behavior,
                                 hr_error *err);
/* Whether two neighbours stay together, given which of them are delimiters. */
static inline bool hr_split_joins(hr_split_behavior behavior, bool first, bool second)
{
    if (behavior == HR_SPLIT_MERGED_WITH_PREVIOUS) return !first && second;
    if (behavior == HR_SPLIT_MERGED_WITH_NEXT) return first && !second;
    return behavior == HR_SPLIT_CONTIGUOUS && first == second;
}

/* A member that is a string of one character. It is copied to the arena. */
hr_status hr_split_character_load(const hr_json_token *json, const char *key, hr_arena *arena,
                                  hr_bytes *character, hr_error *err);

/* Appends the pieces of one word to `pieces`, as hr_bytes that point into it. */
typedef hr_status hr_word_cutter(const void *state, void *local, hr_bytes word, hr_buf *pieces,
                                 hr_error *err);
/* The whole of split(), for a pre-tokenizer that rewrites nothing. */
hr_status hr_words_cut(hr_word_cutter *cut, const void *state, void *local, const hr_words *in,
                       hr_words *out, hr_error *err);
/* Appends the pieces that delimiters make of a word. With `inverts`, the stretches between the
 * matches are the delimiters. False when out of memory. */
bool hr_word_cut_at(hr_bytes word, const hr_buf *matches, hr_split_behavior behavior, bool inverts,
                    hr_buf *pieces);
/* Of all the words. */
size_t hr_words_size(const hr_words *words);

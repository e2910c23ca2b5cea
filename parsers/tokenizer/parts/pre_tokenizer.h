/* A pre-tokenizer is one file in splitting/, and a line in its list.c. The loader flattens
 * `Sequence` itself. */
#pragma once

#include "parsers/tokenizer/parts/config.h"

/* The pieces of one passage, in order. Zeroed is empty. */
typedef struct hr_words {
    /* Of hr_bytes. None is empty, each is valid UTF-8, and HR_PAD readable bytes follow it. */
    hr_buf items;
    /* As in hr_passage, but counted over the words as if they were joined. */
    size_t lead;
    hr_buf text; /* for words that were rewritten */
} hr_words;

typedef struct hr_pre_tokenizer {
    hr_tokenizer_component component;
    /* Optional. */
    hr_status (*load)(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err);
    /* Splits all words of `in` further, into `out`, which is empty and is used again. New words
     * may point into the old ones, or into `out->text`. The first step gets the passage as one
     * word. */
    hr_status (*split)(const void *state, void *local, const hr_words *in, hr_words *out,
                       hr_error *err);
} hr_pre_tokenizer;

/* Ends with NULL. */
extern const hr_pre_tokenizer *const hr_pre_tokenizers[];

/* Added tokens, which are cut out of a text before the model sees it. */
#pragma once

#include "core/base/string_table.h"
#include "parsers/tokenizer/parts/pair_search.h"
#include "parsers/tokenizer/parts/trie.h"
#include "parsers/tokenizer/tokenizer.h"

/* Zeroed is empty. */
typedef struct hr_added_tokens {
    hr_added_token *items;
    hr_string_table texts; /* numbers them as `items` does */
} hr_added_tokens;

/* `json` is the file's `added_tokens`, or NULL. */
hr_status hr_added_tokens_load(hr_added_tokens *added, const hr_json_token *json,
                               const hr_vocabulary *vocabulary, const hr_tokenizer_loading *loading,
                               hr_error *err);

/* Searches for some of them: those that are found before normalizing, or those after. */
typedef struct hr_added_finder {
    const hr_added_token *items; /* NULL if it has none to find */
    bool has_special;
    hr_trie trie; /* to places in `items` */
    hr_pair_filter filter;
    hr_pair_search_kernel *search;
} hr_added_finder;

/* Each of `spellings` lies in `text`, is not empty, and has its place in `added` as its id. */
hr_status hr_added_finder_build(hr_added_finder *finder, const hr_added_tokens *added,
                                const uint8_t *text, const hr_token *spellings, size_t count,
                                hr_cpu_flags cpu, hr_error *err);

/* Set the first three members, and zero the rest. */
typedef struct hr_added_search {
    hr_bytes text;
    const hr_span *plain; /* as in hr_encode_request */
    size_t plain_count;
    size_t at;         /* where the next token may start */
    size_t taken;      /* the end of the last token, with what it stripped */
    size_t spaces_end; /* of the white space that a token stripped last */
} hr_added_search;

/* The next token, and its place with the white space that it strips. NULL after the last. As in
 * `tokenizers`, a token of white space may lie within what the one before has stripped. */
const hr_added_token *hr_added_next(const hr_added_finder *finder, hr_added_search *search,
                                    hr_span *place);

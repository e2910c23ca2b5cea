/* The symbols with which BPE starts on a word: mostly the id of each character. */
#pragma once

#include "parsers/tokenizer/parts/vocabulary.h"

#define HR_MOST_AFFIX_BYTES 64 /* of the prefix and the suffix together */

typedef struct hr_alphabet {
    const hr_vocabulary *vocabulary;
    /* Words are raw bytes, each of which stands for a character of ByteLevel's alphabet. */
    bool takes_bytes;
    hr_bytes prefix, suffix; /* for all characters but a word's first, and for its last */
    hr_bytes unknown;        /* its `data` is NULL if unknown characters are left out */
    uint32_t unknown_id;
    bool fuses_unknown, has_fallback;
    uint32_t fallback_ids[256];
    /* By byte, or by the first code points, for a character with no prefix or suffix. */
    uint32_t *ids;
} hr_alphabet;

/* `json` is the model. */
hr_status hr_alphabet_load(hr_alphabet *alphabet, const hr_json_token *json,
                           const hr_vocabulary *vocabulary, bool takes_bytes, hr_arena *arena,
                           hr_error *err);

/* Appends a word's symbols, as uint32_t. `spelling` is scratch. */
hr_status hr_alphabet_symbols(const hr_alphabet *alphabet, hr_bytes word, hr_buf *spelling,
                              hr_buf *symbols, hr_error *err);
/* Sets `*id` to the token that is the whole word, or HR_NO_TOKEN. False when out of memory. */
bool hr_alphabet_find_word(const hr_alphabet *alphabet, hr_bytes word, hr_buf *spelling,
                           uint32_t *id);

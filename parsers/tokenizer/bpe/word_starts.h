/* Models such as Llama 2 get a whole text as one word, with U+2581 for each space. Where no merge
 * can join that mark to what is before it, the text may be cut, and its parts cached as words.
 * So it may around a character that never merges, as line ends and digits do not in such models. */
#pragma once

#include "parsers/tokenizer/bpe/alphabet.h"
#include "parsers/tokenizer/bpe/merges.h"

typedef struct hr_word_starts {
    bool cuts_after[256]; /* by the byte before a mark */
    bool stands_alone[256];
} hr_word_starts;

/* False if this model's texts cannot be cut so. */
bool hr_word_starts_init(hr_word_starts *starts, const hr_alphabet *alphabet,
                         const hr_merges *merges);
/* As an hr_pattern_scanner. */
size_t hr_word_starts_scan(const hr_word_starts *starts, hr_bytes text, uint32_t *edges,
                           size_t wanted);

/* The ids of words that a seat has met. A word is compared whole, so the cache only saves time. */
#pragma once

#include "parsers/tokenizer/parts/config.h"

/* Appends one word's ids, as uint32_t. They must depend on nothing but the word. */
typedef hr_status hr_word_encoder(const void *model, void *scratch, hr_bytes word, hr_buf *ids,
                                  hr_error *err);

/* The same for one or more words. It sets ends[i] to the number of ids that it has appended up to
 * the end of word i. */
typedef hr_status hr_several_encoder(const void *model, void *scratch, const hr_bytes *words,
                                     size_t count, hr_buf *ids, uint32_t *ends, hr_error *err);

/* What all seats share. */
typedef struct hr_cached_model {
    hr_word_encoder *encode;
    hr_several_encoder *encode_several; /* a model may set it, in place of `encode` */
    const void *model;
    _Atomic int64_t *bytes_left; /* of the budget's share, from which their caches grow */
} hr_cached_model;

/* One seat's own. Zeroed is empty. */
typedef struct hr_word_cache {
    struct hr_word_line *lines;
    size_t line_count, word_count;
    int shift;          /* from a hash to its line */
    uint32_t *overflow; /* the ids and texts that fit in no line */
    size_t overflow_used;
    bool is_full_grown;
    hr_buf new_ids; /* of the words that were not in it */
} hr_word_cache;

hr_status hr_cached_model_init(hr_cached_model *cached, hr_word_encoder *encode, const void *model,
                               const hr_tokenizer_loading *loading, hr_error *err);
void hr_word_cache_free(const hr_cached_model *cached, hr_word_cache *cache);

/* Appends the ids of words as hr_token_model gets them. `scratch` is for the model's encoder. */
hr_status hr_encode_words(const hr_cached_model *cached, hr_word_cache *cache, void *scratch,
                          const hr_bytes *words, size_t count, hr_buf *ids, hr_error *err);
/* The same for neighbours in one text: word i runs from edges[i] to edges[i + 1]. */
hr_status hr_encode_between(const hr_cached_model *cached, hr_word_cache *cache, void *scratch,
                            const uint8_t *text, const uint32_t *edges, size_t count, hr_buf *ids,
                            hr_error *err);

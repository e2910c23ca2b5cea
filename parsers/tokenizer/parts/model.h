/* A model turns words into ids. It is a descriptor, and a line in parsers/tokenizer/load.c. */
#pragma once

#include "parsers/tokenizer/parts/vocabulary.h"

/* The file's pre-tokenizers, flattened. A model may do the work of the last ones itself, to the
 * same ids, if `settings->fuse` is on. Those are then never loaded or run, and encode() gets the
 * words of the others, or each passage as one word. That is how byte-level BPE scans a known
 * pattern with no list of words in between, and with no mapping of bytes to characters. */
typedef struct hr_model_fusion {
    const hr_json_token *const *pre_tokenizers; /* each is an object with a `type` */
    size_t count;
    size_t absorbed; /* 0 at first; load() may raise it */
} hr_model_fusion;

typedef struct hr_token_model {
    hr_tokenizer_component component;
    /* `json` is the file's `model`, whose `vocab` the loader has read. The vocabulary lasts as long
     * as the state. */
    hr_status (*load)(void *state, const hr_json_token *json, const hr_vocabulary *vocabulary,
                      hr_model_fusion *fusion, const hr_tokenizer_loading *loading, hr_error *err);
    /* Appends the words' ids to `ids`, as uint32_t. No word is empty, each is valid UTF-8 of less
     * than 2 GiB, and HR_PAD readable bytes follow it. HR_EDATA where `tokenizers` fails too. */
    hr_status (*encode)(const void *state, void *local, const hr_bytes *words, size_t count,
                        hr_buf *ids, hr_error *err);
} hr_token_model;

extern const hr_token_model hr_model_bpe, hr_model_unigram, hr_model_word_level,
    hr_model_word_piece;

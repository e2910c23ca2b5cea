/* What `tokenize` does without a tokenizer.json: ids of bytes, or of words. */
#pragma once

#include "core/base/string_table.h"
#include "core/step/parser.h"
#include "parsers/text/scan.h"

typedef struct hr_word_tokenizer {
    /* The step's options. */
    const char *vocabulary;
    int64_t buckets;
    const char *unknown;
    bool lower, punctuation;

    const hr_scan *scan;
    hr_string_table tokens;
    uint64_t first_unknown;
} hr_word_tokenizer;

/* Checks the options against each other. Call it first. */
hr_status hr_word_tokenizer_start(hr_word_tokenizer *step, hr_cpu_flags cpu, hr_error *err);
/* `text` is that of the vocabulary's file. */
hr_status hr_word_tokenizer_load(hr_word_tokenizer *step, hr_bytes text, hr_binder *binder,
                                 hr_error *err);

/* Splits a text, which it may replace with one in lower case. `*words` is NULL if ids are bytes. */
hr_status hr_word_tokenizer_split(const hr_word_tokenizer *step, hr_sample *sample, hr_bytes *text,
                                  hr_span **words, size_t *count, hr_error *err);
void hr_word_tokenizer_ids(const hr_word_tokenizer *step, hr_bytes text, const hr_span *words,
                           size_t count, int64_t *ids);

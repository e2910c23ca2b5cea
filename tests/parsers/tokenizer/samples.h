/* Tiny tokenizer.json files that have every component between them, for tests and for fuzzing. */
#pragma once

typedef enum sample_kind {
    SAMPLE_GPT2,
    SAMPLE_LLAMA3,
    SAMPLE_LLAMA2,
    SAMPLE_BERT,
    SAMPLE_T5,
    SAMPLE_CLIP,
    SAMPLE_WORDS,
    SAMPLE_BYTES,
    SAMPLE_KINDS
} sample_kind;

extern const char *const sample_tokenizers[SAMPLE_KINDS];
/* Lines that reach most of what those do. */
extern const char sample_text[];

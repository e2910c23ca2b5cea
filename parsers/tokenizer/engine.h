/* The inside of a tokenizer, for the files of this folder. */
#pragma once

#include "parsers/tokenizer/added.h"
#include "parsers/tokenizer/parts/model.h"
#include "parsers/tokenizer/parts/normalizer.h"
#include "parsers/tokenizer/parts/pre_tokenizer.h"
#include "parsers/tokenizer/parts/utf8_check.h"
#include "parsers/tokenizer/post_process.h"

/* Of normalizers, of pre-tokenizers and of post-processors. */
#define HR_MOST_IN_SEQUENCE 64

/* A loaded normalizer, pre-tokenizer or model. */
typedef struct hr_tokenizer_part {
    const hr_tokenizer_component *component; /* the first member of its descriptor */
    void *state;
} hr_tokenizer_part;

/* How the model's tokens write their text. */
typedef struct hr_token_spelling {
    bool byte_level;    /* each character stands for a byte */
    bool byte_fallback; /* <0x41> stands for a byte */
    bool spaced;        /* a token without the prefix starts a word */
    hr_bytes prefix;    /* of tokens within a word */
    hr_bytes suffix;    /* of a word's last token */
    hr_bytes space;     /* stands for one */
} hr_token_spelling;

struct hr_tokenizer {
    int other_owners; /* steps that share it. One thread opens and closes them all */
    hr_arena arena;
    hr_utf8_check_kernel *check_utf8;
    hr_vocabulary vocabulary;
    hr_token_spelling spelling;
    hr_added_tokens added;
    hr_added_finder raw_finder, normalized_finder;
    /* The normalizers, then the model, then the pre-tokenizers that it has not absorbed. */
    hr_tokenizer_part parts[2 * HR_MOST_IN_SEQUENCE + 1];
    size_t part_count, normalizer_count;
    hr_post_process post;
};

typedef struct hr_encoder_memory {
    const hr_tokenizer *tokenizer;
    hr_arena arena;
    void **locals;   /* by part */
    hr_buf rooms[2]; /* that normalizers write to in turn */
    hr_words *words; /* by part: what each pre-tokenizer made, and at the model's place its input */
    hr_buf plain;    /* the request's ranges, within a normalized passage */
} hr_encoder_memory;

/* Makes `encoder->memory`, unless it is there. */
hr_status hr_encoder_prepare(hr_token_encoder *encoder, const hr_tokenizer *tokenizer,
                             hr_error *err);
/* The result lasts until the next call. */
hr_status hr_encoder_normalize(hr_token_encoder *encoder, hr_passage *passage, hr_error *err);
/* Runs the pre-tokenizers and the model on normalized text, and appends to the ids. */
hr_status hr_encoder_run_model(hr_token_encoder *encoder, hr_passage passage, hr_error *err);

/* The bytes of a model's token that stem from the text, in the model's own alphabet. */
size_t hr_token_width(const hr_tokenizer *tokenizer, uint32_t id);

static inline hr_passage hr_passage_part(hr_passage passage, size_t begin, size_t end)
{
    size_t lead = HR_MIN(passage.lead, end);
    return (hr_passage){.text = {passage.text.data + begin, end - begin},
                        .lead = lead > begin ? lead - begin : 0};
}

/* A model's tokens, spelled as in the file. Zeroed is empty. */
#pragma once

#include "parsers/tokenizer/parts/config.h"

#define HR_TOKEN_ID_LIMIT (1 << 24) /* every id is below it */
#define HR_TOKEN_MAX_BYTES 65535
#define HR_NO_TOKEN UINT32_MAX

typedef struct hr_token {
    uint32_t offset, size; /* in `text` */
    uint32_t id;
} hr_token;

typedef struct hr_vocabulary {
    const hr_token *tokens; /* in the file's order; ids may have gaps, and may repeat */
    size_t count;
    const uint8_t *text; /* followed by HR_PAD readable bytes */
    uint32_t id_limit;   /* the largest id plus one */
    /* The rest is private. */
    uint32_t *by_id, *slots;
    size_t mask;
} hr_vocabulary;

/* From an object of ids, or from an array of [token, score], which are numbered from 0. Of tokens
 * that are spelled alike, the last is found. */
hr_status hr_vocabulary_load(hr_vocabulary *vocabulary, const hr_json_token *json, hr_arena *arena,
                             hr_error *err);

/* HR_NO_TOKEN unless it is an integer that may be an id. */
uint32_t hr_token_id_from(const hr_json_token *number);

/* The id, or HR_NO_TOKEN. HR_PAD readable bytes must follow the text. */
uint32_t hr_vocabulary_find(const hr_vocabulary *vocabulary, hr_bytes text);
/* Its `data` is NULL if no token has that id. */
hr_bytes hr_vocabulary_text(const hr_vocabulary *vocabulary, uint32_t id);

static inline hr_bytes hr_token_text(const hr_vocabulary *vocabulary, const hr_token *token)
{
    return (hr_bytes){vocabulary->text + token->offset, token->size};
}

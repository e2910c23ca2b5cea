/* Each word is one token, or is unknown. */
#include "parsers/tokenizer/models/unknown.h"
#include "parsers/tokenizer/parts/model.h"

typedef struct word_level {
    const hr_vocabulary *vocabulary;
    uint32_t unknown;
} word_level;

static hr_status load(void *state, const hr_json_token *json, const hr_vocabulary *vocabulary,
                      hr_model_fusion *fusion, const hr_tokenizer_loading *loading, hr_error *err)
{
    (void)fusion, (void)loading;
    word_level *self = state;
    self->vocabulary = vocabulary;
    return hr_unknown_load(json, vocabulary, &self->unknown, err);
}

static hr_status encode(const void *state, void *local, const hr_bytes *words, size_t count,
                        hr_buf *ids, hr_error *err)
{
    (void)local;
    const word_level *self = state;
    uint32_t *found = hr_buf_extend(ids, count * sizeof *found);
    if (!found) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        found[i] = hr_vocabulary_find(self->vocabulary, words[i]);
        if (found[i] == HR_NO_TOKEN) found[i] = self->unknown;
        if (found[i] == HR_NO_TOKEN) return hr_unknown_lacking(words[i], err);
    }
    return HR_OK;
}

const hr_token_model hr_model_word_level = {
    .component = {.type = "WordLevel", .state_size = sizeof(word_level)},
    .load = load,
    .encode = encode,
};

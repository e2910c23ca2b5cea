/* BERT's model: the longest token that starts a word, then the longest with the prefix, and so on.
 * A word that cannot be spelled so is unknown as a whole. */
#include "parsers/tokenizer/cache/word_cache.h"
#include "parsers/tokenizer/models/unknown.h"
#include "parsers/tokenizer/parts/model.h"
#include "parsers/tokenizer/parts/trie.h"
#include "parsers/tokenizer/parts/utf8_check.h"

typedef struct word_piece {
    hr_cached_model cached;
    hr_trie trie;
    uint32_t after_prefix; /* the node, or 0 if no token has the prefix */
    uint32_t unknown;
    int64_t most_characters;
} word_piece;

static bool is_too_long(const word_piece *self, hr_bytes word)
{
    if (word.size <= (size_t)self->most_characters) return false;
    int64_t characters = 0;
    for (size_t i = 0; i < word.size; i++) characters += !hr_utf8_continues(word.data[i]);
    return characters > self->most_characters;
}

static hr_status encode_word(const void *state, void *scratch, hr_bytes word, hr_buf *ids,
                             hr_error *err)
{
    (void)scratch;
    const word_piece *self = state;
    if (is_too_long(self, word)) return hr_unknown_append(self->unknown, word, ids, err);
    uint32_t *found = hr_buf_room(ids, word.size * sizeof *found);
    if (!found) return hr_no_memory(err);
    size_t count = 0;
    for (size_t at = 0; at < word.size; count++) {
        uint32_t node = at ? self->after_prefix : HR_TRIE_ROOT;
        hr_bytes rest = {word.data + at, word.size - at};
        size_t size = node ? hr_trie_longest(&self->trie, node, rest, &found[count]) : 0;
        if (!size) return hr_unknown_append(self->unknown, word, ids, err);
        at += size;
    }
    ids->size += count * sizeof *found;
    return HR_OK;
}

static hr_status load(void *state, const hr_json_token *json, const hr_vocabulary *vocabulary,
                      hr_model_fusion *fusion, const hr_tokenizer_loading *loading, hr_error *err)
{
    (void)fusion;
    word_piece *self = state;
    const hr_json_token *prefix;
    self->most_characters = 100;
    hr_status status = hr_unknown_load(json, vocabulary, &self->unknown, err);
    if (!status)
        status = hr_config_require(json, "continuing_subword_prefix", HR_JSON_STRING, &prefix, err);
    if (!status)
        status = hr_config_int(json, "max_input_chars_per_word", 0, INT64_MAX,
                               &self->most_characters, err);
    if (!status)
        status = hr_trie_build(&self->trie, vocabulary->text, vocabulary->tokens, vocabulary->count,
                               err);
    if (status) return status;
    uint32_t node = HR_TRIE_ROOT;
    for (size_t i = 0; node && i < prefix->text.size; i++)
        node = hr_trie_child(hr_trie_nodes(&self->trie), node, prefix->text.data[i]);
    self->after_prefix = node;
    return hr_cached_model_init(&self->cached, encode_word, self, loading, err);
}

static hr_status encode(const void *state, void *local, const hr_bytes *words, size_t count,
                        hr_buf *ids, hr_error *err)
{
    const word_piece *self = state;
    return hr_encode_words(&self->cached, local, NULL, words, count, ids, err);
}

static void free_state(void *state)
{
    hr_trie_free(&((word_piece *)state)->trie);
}

static void free_local(const void *state, void *local)
{
    hr_word_cache_free(&((const word_piece *)state)->cached, local);
}

const hr_token_model hr_model_word_piece = {
    .component = {.type = "WordPiece",
                  .state_size = sizeof(word_piece),
                  .local_size = sizeof(hr_word_cache),
                  .free_state = free_state,
                  .free_local = free_local},
    .load = load,
    .encode = encode,
};

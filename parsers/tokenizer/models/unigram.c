/* SentencePiece's model: of all ways to spell a word, the one whose scores add up highest. */
#include "parsers/tokenizer/cache/word_cache.h"
#include "parsers/tokenizer/models/score.h"
#include "parsers/tokenizer/models/unknown.h"
#include "parsers/tokenizer/parts/model.h"
#include "parsers/tokenizer/parts/trie.h"
#include "parsers/tokenizer/parts/utf8_check.h"

#include <math.h>
#include <stdio.h>

/* An unknown character scores so much less than the worst token. */
#define UNKNOWN_PENALTY 10.0

typedef struct unigram {
    const hr_vocabulary *vocabulary;
    hr_cached_model cached;
    hr_trie trie;
    const double *scores; /* by id */
    double unknown_score;
    uint32_t unknown;
    uint32_t byte_ids[256]; /* HR_NO_TOKEN without byte fallback */
} unigram;

/* The best spelling of a word up to some byte, by its last token. */
typedef struct path {
    double score;
    uint32_t id;
    uint32_t size; /* of that token; 0 while there is none */
} path;

typedef struct unigram_local {
    hr_word_cache cache;
    hr_buf paths;
} unigram_local;

/* Of two that tie, the first stays: the one whose last token is longer. */
static inline bool offer(path *best, double score, uint32_t id, size_t size)
{
    bool better = !best->size || score > best->score;
    if (better) *best = (path){score, id, (uint32_t)size};
    return better;
}

static hr_status find_paths(const unigram *self, hr_bytes word, path *paths, hr_error *err)
{
    const hr_trie_node *nodes = hr_trie_nodes(&self->trie);
    for (size_t start = 0, character; start < word.size; start += character) {
        character = hr_utf8_size(word.data[start]);
        double so_far = paths[start].score;
        bool is_token = false;
        uint32_t node = HR_TRIE_ROOT;
        for (size_t end = start + 1; end <= word.size; end++) {
            node = hr_trie_child(nodes, node, word.data[end - 1]);
            if (!node) break;
            uint32_t id = nodes[node].id;
            if (id == HR_NO_TOKEN) continue;
            offer(&paths[end], self->scores[id] + so_far, id, end - start);
            is_token |= end - start == character;
        }
        if (is_token) continue;
        bool taken = offer(&paths[start + character], self->unknown_score + so_far, self->unknown,
                           character);
        if (taken && self->unknown == HR_NO_TOKEN)
            return hr_unknown_lacking((hr_bytes){word.data + start, character}, err);
    }
    return HR_OK;
}

/* Writes the ids of neighbouring unknowns before `end`, and returns their start. */
static uint32_t *put_unknown(const unigram *self, hr_bytes text, uint32_t *end)
{
    /* Together they may be a token, as the unknown's own text is. */
    uint32_t id = hr_vocabulary_find(self->vocabulary, text);
    bool as_bytes = id == HR_NO_TOKEN;
    for (size_t i = 0; as_bytes && i < text.size; i++)
        as_bytes = self->byte_ids[text.data[i]] != HR_NO_TOKEN;
    if (!as_bytes) *--end = id == HR_NO_TOKEN ? self->unknown : id;
    for (size_t i = text.size; as_bytes && i--;) *--end = self->byte_ids[text.data[i]];
    return end;
}

static hr_status encode_word(const void *state, void *scratch, hr_bytes word, hr_buf *ids,
                             hr_error *err)
{
    const unigram *self = state;
    size_t paths_size = (word.size + 1) * sizeof(path);
    path *paths = hr_buf_room(scratch, paths_size);
    uint32_t *room = hr_buf_room(ids, word.size * sizeof *room);
    if (!paths || !room) return hr_no_memory(err);
    memset(paths, 0, paths_size);
    hr_status status = find_paths(self, word, paths, err);
    if (status) return status;

    /* The path is followed backwards, so its ids fill the room from the end. */
    uint32_t *first = room + word.size;
    for (size_t at = word.size; at;) {
        size_t end = at;
        while (at && paths[at].id == self->unknown) at -= paths[at].size;
        if (at < end) {
            first = put_unknown(self, (hr_bytes){word.data + at, end - at}, first);
        } else {
            *--first = paths[at].id;
            at -= paths[at].size;
        }
    }
    size_t size = (size_t)(room + word.size - first) * sizeof *room;
    memmove(room, first, size);
    ids->size += size;
    return HR_OK;
}

static hr_status load_scores(unigram *self, const hr_json_token *entries, hr_arena *arena,
                             hr_error *err)
{
    double *scores = hr_arena_alloc(arena, self->vocabulary->count * sizeof *scores);
    if (!scores) return hr_no_memory(err);
    self->scores = scores;
    double lowest = INFINITY;
    HR_CONFIG_EACH (entry, entries) {
        if (!hr_score_parse(entry[2].text, scores))
            return hr_fail(err, HR_EINVAL, "the score of the token %s is not finite",
                           hr_quote(entry[1].text.data, entry[1].text.size).text);
        lowest = HR_MIN(lowest, *scores);
        scores++;
    }
    self->unknown_score = lowest - UNKNOWN_PENALTY;
    return HR_OK;
}

static hr_status load(void *state, const hr_json_token *json, const hr_vocabulary *vocabulary,
                      hr_model_fusion *fusion, const hr_tokenizer_loading *loading, hr_error *err)
{
    (void)fusion;
    unigram *self = state;
    self->vocabulary = vocabulary;
    int64_t unknown = HR_NO_TOKEN;
    bool byte_fallback = false;
    hr_status status =
        hr_config_int(json, "unk_id", 0, (int64_t)vocabulary->count - 1, &unknown, err);
    if (!status) status = hr_config_bool(json, "byte_fallback", &byte_fallback, err);
    if (!status) status = load_scores(self, hr_config_member(json, "vocab"), loading->arena, err);
    if (!status) status = hr_cached_model_init(&self->cached, encode_word, self, loading, err);
    if (status) return status;
    self->unknown = (uint32_t)unknown;
    for (int byte = 0; byte < 256; byte++) {
        char name[8 + HR_PAD] = "";
        snprintf(name, sizeof name, "<0x%02X>", byte);
        self->byte_ids[byte] =
            byte_fallback ? hr_vocabulary_find(vocabulary, hr_text_bytes(name)) : HR_NO_TOKEN;
    }
    return hr_trie_build(&self->trie, vocabulary->text, vocabulary->tokens, vocabulary->count, err);
}

static hr_status encode(const void *state, void *local, const hr_bytes *words, size_t count,
                        hr_buf *ids, hr_error *err)
{
    const unigram *self = state;
    unigram_local *seat = local;
    return hr_encode_words(&self->cached, &seat->cache, &seat->paths, words, count, ids, err);
}

static void free_state(void *state)
{
    hr_trie_free(&((unigram *)state)->trie);
}

static void visit_buffers(void *local, void (*visit)(hr_buf *buffer))
{
    visit(&((unigram_local *)local)->paths);
}

static void free_local(const void *state, void *local)
{
    unigram_local *seat = local;
    hr_word_cache_free(&((const unigram *)state)->cached, &seat->cache);
    hr_buf_free(&seat->paths);
}

const hr_token_model hr_model_unigram = {
    .component = {.type = "Unigram",
                  .state_size = sizeof(unigram),
                  .local_size = sizeof(unigram_local),
                  .free_state = free_state,
                  .free_local = free_local,
                  .visit_buffers = visit_buffers},
    .load = load,
    .encode = encode,
};

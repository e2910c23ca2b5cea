/* Byte-pair encoding. It also does the work of a last ByteLevel, and of a known pattern before
 * that, so that a text goes to ids some thousand words at a time, with no copy and no list of
 * words. */
#include "parsers/tokenizer/bpe/word_starts.h"
#include "parsers/tokenizer/cache/word_cache.h"
#include "parsers/tokenizer/parts/model.h"
#include "parsers/tokenizer/patterns/pattern.h"

/* Among so many, enough are new to be merged side by side. */
#define WORDS_AT_ONCE 4000
/* A shorter word is not searched for the starts of others. */
#define LEAST_CUT_BYTES 32

typedef struct bpe {
    hr_alphabet alphabet;
    hr_merges merges;
    hr_word_merger *merge;
    bool ignores_merges; /* for a word that is a token */
    hr_cached_model cached;
    bool adds_space;
    hr_pattern pattern; /* its `scan` is NULL if there is none */
    bool has_word_starts;
    hr_word_starts word_starts;
} bpe;

typedef struct bpe_local {
    hr_word_cache cache;
    hr_buf spelling, merging, spaced;
} bpe_local;

static hr_status add_symbols(const bpe *self, bpe_local *own, hr_bytes word, hr_buf *symbols,
                             hr_error *err)
{
    uint32_t id = HR_NO_TOKEN;
    if (self->ignores_merges && !hr_alphabet_find_word(&self->alphabet, word, &own->spelling, &id))
        return hr_no_memory(err);
    if (id == HR_NO_TOKEN)
        return hr_alphabet_symbols(&self->alphabet, word, &own->spelling, symbols, err);
    return hr_buf_append(symbols, &id, sizeof id) ? HR_OK : hr_no_memory(err);
}

static hr_status encode_words(const void *state, void *local, const hr_bytes *words, size_t count,
                              hr_buf *ids, uint32_t *ends, hr_error *err)
{
    const bpe *self = state;
    bpe_local *own = local;
    size_t first = HR_BUF_COUNT(*ids, uint32_t);
    for (size_t i = 0; i < count; i++) {
        hr_status status = add_symbols(self, own, words[i], ids, err);
        if (status) return status;
        size_t symbols = HR_BUF_COUNT(*ids, uint32_t) - first;
        if (symbols > INT32_MAX) return hr_no_memory(err);
        ends[i] = (uint32_t)symbols;
    }
    if (!ends[count - 1]) return HR_OK;
    if (!self->merge(&self->merges, HR_BUF_ITEMS(*ids, uint32_t) + first, ends, count,
                     &own->merging))
        return hr_no_memory(err);
    ids->size = (first + ends[count - 1]) * sizeof(uint32_t);
    return HR_OK;
}

/* Of a text that holds many words. */
static hr_status encode_text(const bpe *self, bpe_local *own, hr_bytes text, hr_buf *ids,
                             hr_error *err)
{
    uint32_t edges[1 + WORDS_AT_ONCE + HR_EDGE_SLACK];
    hr_status status = HR_OK;
    for (edges[0] = 0; !status && edges[0] < text.size;) {
        size_t count = self->pattern.scan
                           ? self->pattern.scan(&self->pattern, text, edges, WORDS_AT_ONCE)
                           : hr_word_starts_scan(&self->word_starts, text, edges, WORDS_AT_ONCE);
        status =
            hr_encode_between(&self->cached, &own->cache, own, text.data, edges, count, ids, err);
        edges[0] = edges[count];
    }
    return status;
}

static bool holds_words(const bpe *self, hr_bytes text)
{
    return self->pattern.scan || (self->has_word_starts && text.size >= LEAST_CUT_BYTES);
}

static bool lacks_space(const bpe *self, hr_bytes text)
{
    return self->adds_space && text.data[0] != ' ';
}

static hr_status encode_one(const bpe *self, bpe_local *own, hr_bytes text, hr_buf *ids,
                            hr_error *err)
{
    if (lacks_space(self, text)) {
        uint8_t *spaced = hr_buf_room(&own->spaced, 1 + text.size);
        if (!spaced) return hr_no_memory(err);
        spaced[0] = ' ';
        memcpy(spaced + 1, text.data, text.size);
        text = (hr_bytes){spaced, 1 + text.size};
    }
    if (holds_words(self, text)) return encode_text(self, own, text, ids, err);
    return hr_encode_words(&self->cached, &own->cache, own, &text, 1, ids, err);
}

static hr_status encode(const void *state, void *local, const hr_bytes *words, size_t count,
                        hr_buf *ids, hr_error *err)
{
    const bpe *self = state;
    bpe_local *own = local;
    hr_status status = HR_OK;
    for (const hr_bytes *word = words, *end = words + count; !status && word < end;) {
        const hr_bytes *first = word;
        while (word < end && !holds_words(self, *word) && !lacks_space(self, *word)) word++;
        status = word == first ? encode_one(self, own, *word++, ids, err)
                               : hr_encode_words(&self->cached, &own->cache, own, first,
                                                 (size_t)(word - first), ids, err);
    }
    return status;
}

static bool is_flag(const hr_json_token *object, const char *key, bool value)
{
    const hr_json_token *member = hr_config_member(object, key);
    return member && member->kind == HR_JSON_BOOL && (member->text.data[0] == 't') == value;
}

/* NULL unless this is a Split that gives the matches of a known pattern. */
static const hr_pattern_rules *rules_of_split(const hr_json_token *split)
{
    const hr_json_token *regex = hr_config_member(hr_config_member(split, "pattern"), "Regex");
    if (!hr_config_is(split, "type", "Split") || !regex || regex->kind != HR_JSON_STRING)
        return NULL;
    bool isolates = hr_config_is(split, "behavior", "Isolated") && is_flag(split, "invert", false);
    bool keeps = hr_config_is(split, "behavior", "Removed") && is_flag(split, "invert", true);
    return isolates || keeps ? hr_pattern_find(regex->text) : NULL;
}

/* What is unusual in any way is left to the pre-tokenizers themselves. */
static void absorb(bpe *self, hr_model_fusion *fusion, hr_cpu_flags cpu)
{
    const hr_json_token *last = fusion->count ? fusion->pre_tokenizers[fusion->count - 1] : NULL;
    bool adds_space = is_flag(last, "add_prefix_space", true);
    bool splits = !hr_config_member(last, "use_regex") || is_flag(last, "use_regex", true);
    if (!hr_config_is(last, "type", "ByteLevel") ||
        !(adds_space || is_flag(last, "add_prefix_space", false)) ||
        !(splits || is_flag(last, "use_regex", false)))
        return;
    self->adds_space = adds_space;
    /* The space is added to each word of an earlier step. */
    const hr_json_token *earlier =
        fusion->count > 1 && !adds_space ? fusion->pre_tokenizers[fusion->count - 2] : NULL;
    if (splits) {
        bool digits =
            hr_config_is(earlier, "type", "Digits") && is_flag(earlier, "individual_digits", true);
        hr_pattern_init(&self->pattern, (hr_pattern_rules){HR_GPT2, .most_digits = digits}, cpu);
        fusion->absorbed = 1 + digits;
    } else {
        const hr_pattern_rules *rules = rules_of_split(earlier);
        if (rules) hr_pattern_init(&self->pattern, *rules, cpu);
        fusion->absorbed = rules ? 2 : 1;
    }
}

static hr_status refuse_dropout(const hr_json_token *json, hr_error *err)
{
    const hr_json_token *dropout = hr_config_member(json, "dropout");
    if (!dropout || hr_bytes_equal(dropout->text, hr_text_bytes("0")) ||
        hr_bytes_equal(dropout->text, hr_text_bytes("0.0")))
        return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "dropout is not supported, as its ids are random; set it to null");
}

static hr_status load(void *state, const hr_json_token *json, const hr_vocabulary *vocabulary,
                      hr_model_fusion *fusion, const hr_tokenizer_loading *loading, hr_error *err)
{
    bpe *self = state;
    bool fuses = loading->settings->fuse;
    if (fuses) absorb(self, fusion, loading->settings->cpu);
    hr_status status = refuse_dropout(json, err);
    if (!status) status = hr_config_bool(json, "ignore_merges", &self->ignores_merges, err);
    if (!status)
        status = hr_alphabet_load(&self->alphabet, json, vocabulary, fusion->absorbed > 0,
                                  loading->arena, err);
    if (!status)
        status = hr_merges_load(&self->merges, json, vocabulary, self->alphabet.prefix.size,
                                loading->arena, err);
    if (status) return status;
    self->has_word_starts = fuses && !self->ignores_merges &&
                            hr_word_starts_init(&self->word_starts, &self->alphabet, &self->merges);
    self->merge = hr_word_merger_select(loading->settings->cpu);
    status = hr_cached_model_init(&self->cached, NULL, self, loading, err);
    self->cached.encode_several = encode_words;
    return status;
}

static void visit_buffers(void *local, void (*visit)(hr_buf *buffer))
{
    bpe_local *own = local;
    visit(&own->spelling);
    visit(&own->merging);
    visit(&own->spaced);
}

static void free_local(const void *state, void *local)
{
    hr_word_cache_free(&((const bpe *)state)->cached, &((bpe_local *)local)->cache);
    visit_buffers(local, hr_buf_free);
}

const hr_token_model hr_model_bpe = {
    .component = {.type = "BPE",
                  .state_size = sizeof(bpe),
                  .local_size = sizeof(bpe_local),
                  .free_local = free_local,
                  .visit_buffers = visit_buffers},
    .load = load,
    .encode = encode,
};

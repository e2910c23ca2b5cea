#include "parsers/tokenizer/parts/vocabulary.h"

/* A slot is 0, or a few bits of the hash above a token's number plus one. */
#define NUMBER_BITS 25
#define NUMBER_MASK ((1u << NUMBER_BITS) - 1)
/* Tables by id would otherwise let a tiny file take much memory. */
#define MOST_UNUSED_IDS (1 << 20)

static inline uint64_t fold(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word) * 0x9E3779B97F4A7C15u;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Most tokens are a few bytes, for which a general hash spends its time on choosing a way. */
static inline uint64_t hash_of(hr_bytes text, uint64_t seed)
{
    uint64_t hash = seed + text.size;
    for (; text.size > 8; text.data += 8, text.size -= 8)
        hash = fold(hash, hr_load_le64(text.data));
    uint64_t last = text.size ? hr_load_le64(text.data) << (64 - 8 * text.size) : 0;
    return fold(fold(hash, last), 0);
}

/* Readable bytes follow both, so this needs no call of memcmp(). */
static inline bool are_alike(hr_bytes a, hr_bytes b)
{
    if (a.size != b.size) return false;
    size_t at = 0;
    for (; at + 8 < a.size; at += 8)
        if (hr_load_le64(a.data + at) != hr_load_le64(b.data + at)) return false;
    uint64_t difference = hr_load_le64(a.data + at) ^ hr_load_le64(b.data + at);
    return !a.size || !(difference << (64 - 8 * (a.size - at)));
}

/* The slot that has this text, or else the empty one where it belongs. */
static inline uint32_t *slot_of(const hr_vocabulary *self, hr_bytes text, uint32_t *tag)
{
    /* The table's address differs between runs, so no file can be made to collide. */
    uint64_t hash = hash_of(text, (uintptr_t)self->slots);
    *tag = (uint32_t)(hash >> 32) & ~NUMBER_MASK;
    for (size_t at = hash & self->mask;; at = (at + 1) & self->mask) {
        uint32_t *slot = &self->slots[at];
        if (!*slot) return slot;
        if ((*slot & ~NUMBER_MASK) != *tag) continue;
        const hr_token *token = &self->tokens[(*slot & NUMBER_MASK) - 1];
        if (are_alike(hr_token_text(self, token), text)) return slot;
    }
}

uint32_t hr_vocabulary_find(const hr_vocabulary *vocabulary, hr_bytes text)
{
    if (!vocabulary->count) return HR_NO_TOKEN;
    uint32_t tag, slot = *slot_of(vocabulary, text, &tag);
    return slot ? vocabulary->tokens[(slot & NUMBER_MASK) - 1].id : HR_NO_TOKEN;
}

hr_bytes hr_vocabulary_text(const hr_vocabulary *vocabulary, uint32_t id)
{
    if (id >= vocabulary->id_limit || !vocabulary->by_id[id]) return (hr_bytes){0};
    return hr_token_text(vocabulary, &vocabulary->tokens[vocabulary->by_id[id] - 1]);
}

uint32_t hr_token_id_from(const hr_json_token *number)
{
    if (number->kind != HR_JSON_INTEGER || number->text.size > 8 || number->text.data[0] == '-')
        return HR_NO_TOKEN;
    uint32_t id = 0;
    for (size_t i = 0; i < number->text.size; i++) id = 10 * id + (number->text.data[i] - '0');
    return id < HR_TOKEN_ID_LIMIT ? id : HR_NO_TOKEN;
}

/* Checks each entry's form, and counts them and their bytes. */
static hr_status measure(const hr_json_token *json, size_t *count, size_t *bytes, hr_error *err)
{
    bool scored = json->kind == HR_JSON_ARRAY;
    HR_CONFIG_EACH (item, json) {
        if (scored &&
            (item->kind != HR_JSON_ARRAY || item->extent != 3 || item[1].kind != HR_JSON_STRING ||
             (item[2].kind != HR_JSON_FLOAT && item[2].kind != HR_JSON_INTEGER)))
            return hr_fail(err, HR_EINVAL, "entry %zu of vocab is not a token and a score", *count);
        hr_bytes text = item[scored].text;
        if (text.size > HR_TOKEN_MAX_BYTES)
            return hr_fail(err, HR_EINVAL, "the token %s passes the limit of %d bytes",
                           hr_quote(text.data, text.size).text, HR_TOKEN_MAX_BYTES);
        *bytes += text.size;
        if (++*count > HR_TOKEN_ID_LIMIT)
            return hr_fail(err, HR_EINVAL, "vocab passes the limit of %d tokens",
                           HR_TOKEN_ID_LIMIT);
    }
    return HR_OK;
}

static hr_status copy_tokens(hr_vocabulary *self, const hr_json_token *json, hr_token *tokens,
                             uint8_t *text, hr_error *err)
{
    bool scored = json->kind == HR_JSON_ARRAY;
    uint32_t number = 0, offset = 0;
    HR_CONFIG_EACH (item, json) {
        hr_bytes token = item[scored].text;
        uint32_t id = scored ? number : hr_token_id_from(item + 1);
        if (id == HR_NO_TOKEN)
            return hr_fail(err, HR_EINVAL, "the id of the token %s must be from 0 to %d",
                           hr_quote(token.data, token.size).text, HR_TOKEN_ID_LIMIT - 1);
        memcpy(text + offset, token.data, token.size);
        tokens[number++] = (hr_token){offset, (uint32_t)token.size, id};
        offset += (uint32_t)token.size;
        self->id_limit = HR_MAX(self->id_limit, id + 1);
    }
    if (self->id_limit <= self->count + MOST_UNUSED_IDS) return HR_OK;
    return hr_fail(err, HR_EINVAL, "vocab passes the limit of %d ids that have no token",
                   MOST_UNUSED_IDS);
}

hr_status hr_vocabulary_load(hr_vocabulary *vocabulary, const hr_json_token *json, hr_arena *arena,
                             hr_error *err)
{
    size_t count = 0, bytes = 0;
    hr_status status = measure(json, &count, &bytes, err);
    if (status) return status;
    hr_token *tokens = hr_arena_alloc(arena, count * sizeof *tokens);
    uint8_t *text = hr_arena_alloc(arena, bytes);
    if (!tokens || !text) return hr_no_memory(err);
    hr_vocabulary self = {.tokens = tokens, .count = count, .text = text, .mask = 1};
    status = copy_tokens(&self, json, tokens, text, err);
    if (status) return status;

    while (self.mask < 2 * count) self.mask = 2 * self.mask + 1;
    self.slots = hr_arena_calloc(arena, self.mask + 1, sizeof *self.slots);
    self.by_id = hr_arena_calloc(arena, self.id_limit, sizeof *self.by_id);
    if (!self.slots || !self.by_id) return hr_no_memory(err);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t tag, *slot = slot_of(&self, hr_token_text(&self, &tokens[i]), &tag);
        *slot = tag | (i + 1);
        self.by_id[tokens[i].id] = i + 1;
    }
    *vocabulary = self;
    return HR_OK;
}

/* Reads the merges, and makes their tables. */
#include "parsers/tokenizer/bpe/merges.h"

#include "core/random/rng.h"
#include "parsers/tokenizer/unicode/unicode.h"

#define EMPTY_SLOT UINT64_MAX
#define MOST_MOVES 500

/* A merge is ["a", "b"], or "a b" in older files. False if it is neither. */
static bool read_parts(const hr_json_token *item, hr_bytes parts[2])
{
    if (item->kind == HR_JSON_ARRAY) {
        if (item->extent != 3 || item[1].kind != HR_JSON_STRING || item[2].kind != HR_JSON_STRING)
            return false;
        parts[0] = item[1].text;
        parts[1] = item[2].text;
        return true;
    }
    hr_bytes text = item->text;
    const uint8_t *space = item->kind == HR_JSON_STRING ? memchr(text.data, ' ', text.size) : NULL;
    if (!space) return false;
    parts[0] = (hr_bytes){text.data, (size_t)(space - text.data)};
    parts[1] = (hr_bytes){space + 1, text.size - parts[0].size - 1};
    return !memchr(parts[1].data, ' ', parts[1].size);
}

static hr_status find_token(const hr_merges *self, const hr_vocabulary *vocabulary, hr_bytes text,
                            uint32_t *id, hr_error *err)
{
    *id = hr_vocabulary_find(vocabulary, text);
    if (*id != HR_NO_TOKEN) return HR_OK;
    return hr_fail(err, HR_EINVAL, "merge %zu needs the token %s, which vocab lacks", self->count,
                   hr_quote(text.data, text.size).text);
}

/* `room` holds any two tokens. */
static hr_status add_merge(hr_merges *self, const hr_json_token *item,
                           const hr_vocabulary *vocabulary, size_t prefix_size, uint8_t *room,
                           hr_error *err)
{
    hr_bytes parts[2];
    if (!read_parts(item, parts))
        return hr_fail(err, HR_EINVAL, "merge %zu is not a pair of tokens", self->count);
    hr_merge_pair *pair = &self->pairs[self->count];
    hr_status status = find_token(self, vocabulary, parts[0], &pair->left, err);
    if (!status) status = find_token(self, vocabulary, parts[1], &pair->right, err);
    if (status) return status;
    if (parts[1].size < prefix_size)
        return hr_fail(err, HR_EINVAL, "the second token of merge %zu lacks the prefix",
                       self->count);
    uint8_t *end = mempcpy(room, parts[0].data, parts[0].size);
    end = mempcpy(end, parts[1].data + prefix_size, parts[1].size - prefix_size);
    hr_bytes joined = {room, (size_t)(end - room)};
    status = find_token(self, vocabulary, joined, &self->results[self->count], err);
    self->count++;
    return status;
}

/* False if the pairs that it moves find no rest. Of equal pairs, the later stays. */
static bool place(hr_merges *self, uint64_t slot)
{
    size_t from = SIZE_MAX;
    for (int moves = 0; moves < MOST_MOVES; moves++) {
        uint64_t key = slot & ~(uint64_t)HR_NO_RANK, hash = hr_pair_hash(self, key);
        size_t one = hash & self->mask, other = hash >> 32 & self->mask;
        bool takes_other = (self->slots[other] ^ key) <= HR_NO_RANK || one == from;
        from = takes_other ? other : one;
        uint64_t moved = self->slots[from];
        self->slots[from] = slot;
        if (moved == EMPTY_SLOT || (moved ^ key) <= HR_NO_RANK) return true;
        slot = moved;
    }
    return false;
}

static bool place_all(hr_merges *self)
{
    memset(self->slots, 0xFF, (self->mask + 1) * sizeof *self->slots);
    for (size_t rank = 0; rank < self->count; rank++)
        if (!place(self, hr_pair_key(self->pairs[rank].left, self->pairs[rank].right) | rank))
            return false;
    return true;
}

static bool make_table(hr_merges *self, hr_arena *arena)
{
    /* Below half full, nearly any seed will do. */
    for (self->mask = 63; 2 * self->mask < 5 * self->count;) self->mask = 2 * self->mask + 1;
    self->slots = hr_arena_alloc(arena, (self->mask + 1) * sizeof *self->slots);
    if (!self->slots) return false;
    /* The table's address differs between runs, so no file can be made to defeat the seeds. */
    self->seed = (uintptr_t)self->slots;
    do self->seed = hr_mix(self->seed + 1) | 1;
    while (!place_all(self));
    return true;
}

static bool list_direct_ranks(hr_merges *self, hr_arena *arena)
{
    size_t count = (size_t)HR_DIRECT_IDS * HR_DIRECT_IDS;
    self->direct_ranks = hr_arena_alloc(arena, count * sizeof *self->direct_ranks);
    if (!self->direct_ranks) return false;
    for (size_t i = 0; i < count; i++) self->direct_ranks[i] = HR_NO_RANK;
    self->first_id = HR_NO_SYMBOL;
    for (const hr_merge_pair *pair = self->pairs; pair < self->pairs + self->count; pair++)
        self->first_id = HR_MIN(self->first_id, HR_MIN(pair->left, pair->right));
    for (uint32_t rank = 0; rank < self->count; rank++) {
        uint32_t row = self->pairs[rank].left - self->first_id;
        uint32_t column = self->pairs[rank].right - self->first_id;
        if ((row | column) < HR_DIRECT_IDS) self->direct_ranks[row * HR_DIRECT_IDS + column] = rank;
    }
    return true;
}

static uint16_t hash_character(const uint8_t *at, uint32_t factor)
{
    return (uint16_t)(hr_next_code(&at) * factor >> 16);
}

static bool has_regular_tokens(const hr_vocabulary *vocabulary)
{
    for (size_t i = 0; i < vocabulary->count; i++) {
        hr_bytes text = hr_token_text(vocabulary, &vocabulary->tokens[i]);
        if (!text.size ||
            hr_vocabulary_text(vocabulary, vocabulary->tokens[i].id).data != text.data)
            return false;
    }
    return true;
}

static bool list_joins(hr_merges *self, const hr_vocabulary *vocabulary, hr_arena *arena)
{
    self->ends = hr_arena_alloc(arena, vocabulary->id_limit * sizeof *self->ends);
    self->joins = hr_arena_calloc(arena, (UINT16_MAX + 1) / 8, 1);
    if (!self->ends || !self->joins) return false;
    for (size_t i = 0; i < vocabulary->count; i++) {
        hr_bytes text = hr_token_text(vocabulary, &vocabulary->tokens[i]);
        self->ends[vocabulary->tokens[i].id] =
            (hr_token_ends){hash_character(text.data, 0x9E3779B1),
                            hash_character(hr_code_before(text.data + text.size), 0x85EBCA6B)};
    }
    for (const hr_merge_pair *pair = self->pairs; pair < self->pairs + self->count; pair++) {
        unsigned bit = self->ends[pair->left].last ^ self->ends[pair->right].first;
        self->joins[bit / 8] |= 1 << bit % 8;
    }
    return true;
}

hr_status hr_merges_load(hr_merges *merges, const hr_json_token *json,
                         const hr_vocabulary *vocabulary, size_t prefix_size, hr_arena *arena,
                         hr_error *err)
{
    const hr_json_token *list;
    hr_status status = hr_config_require(json, "merges", HR_JSON_ARRAY, &list, err);
    if (status) return status;
    size_t count = hr_config_count(list);
    if (count > HR_NO_RANK)
        return hr_fail(err, HR_EINVAL, "merges passes the limit of %u pairs", HR_NO_RANK);
    if (vocabulary->id_limit > HR_NO_SYMBOL)
        return hr_fail(err, HR_EINVAL, "its ids pass the limit of %u", HR_NO_SYMBOL - 1);

    *merges = (hr_merges){.pairs = hr_arena_alloc(arena, count * sizeof *merges->pairs),
                          .results = hr_arena_alloc(arena, count * sizeof *merges->results)};
    uint8_t *room = hr_arena_alloc(arena, (size_t)2 * HR_TOKEN_MAX_BYTES);
    if (!merges->pairs || !merges->results || !room) return hr_no_memory(err);
    HR_CONFIG_EACH (item, list) {
        /* The header of a merges.txt. */
        if (item->kind == HR_JSON_STRING && hr_starts_with(item->text, "#version", 8)) continue;
        status = add_merge(merges, item, vocabulary, prefix_size, room, err);
        if (status) return status;
    }
    merges->is_regular = !prefix_size && has_regular_tokens(vocabulary);
    if (!make_table(merges, arena) || !list_direct_ranks(merges, arena) ||
        (merges->is_regular && !list_joins(merges, vocabulary, arena)))
        return hr_no_memory(err);
    return HR_OK;
}

/* Reads the merges, and makes their tables. */
#include "parsers/tokenizer/bpe/merges.h"

#include "core/random/rng.h"
#include "parsers/tokenizer/unicode/unicode.h"

/* Pairs spill into at most so many buckets after their own. */
#define MOST_SPILL 16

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

/* False if it spills too far. Of equal pairs, the later stays. */
static bool place(hr_merges *self, uint32_t rank)
{
    uint64_t key = hr_pair_key(self->pairs[rank].left, self->pairs[rank].right);
    uint64_t hash = hr_pair_hash(self, key);
    self->filter[hash / 64] |= (uint64_t)1 << hash % 64;
    hr_pair_bucket *first = hr_bucket_of(self, hash);
    for (size_t i = 0; i < (size_t)MOST_SPILL * HR_BUCKET_SLOTS; i++) {
        uint64_t *slot = &first[i / HR_BUCKET_SLOTS].slots[i % HR_BUCKET_SLOTS];
        if (*slot != HR_FREE_SLOT && (*slot ^ key) > HR_NO_RANK) continue;
        *slot = key | rank;
        return true;
    }
    return false;
}

static bool make_table(hr_merges *self, hr_arena *arena)
{
    int bits = 4;
    while ((size_t)HR_BUCKET_SLOTS << bits < 2 * self->count) bits++;
    self->shift = 64 - bits - 4;
    /* The last bucket stays empty, and so ends every search. */
    size_t bucket_bytes = (((size_t)1 << bits) + MOST_SPILL) * sizeof *self->buckets;
    size_t filter_bytes = (size_t)2 << bits;
    self->buckets = hr_arena_alloc(arena, bucket_bytes);
    self->filter = hr_arena_alloc(arena, filter_bytes);
    if (!self->buckets || !self->filter) return false;
    /* Nearly any seed will do. The table's address differs between runs, so no file can be made to
     * defeat them. */
    self->seed = (uintptr_t)self->buckets;
    for (;;) {
        self->seed = hr_mix(self->seed + 1) | 1;
        memset(self->buckets, 0xFF, bucket_bytes);
        memset(self->filter, 0, filter_bytes);
        uint32_t rank = 0;
        while (rank < self->count && place(self, rank)) rank++;
        if (rank == self->count) return true;
    }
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
    merges->first_result = merges->count ? merges->results[0] : 0;
    merges->results_ascend = true;
    for (size_t rank = 0; rank < merges->count; rank++)
        merges->results_ascend &= merges->results[rank] == merges->first_result + rank;
    merges->is_regular = !prefix_size && has_regular_tokens(vocabulary);
    if (!make_table(merges, arena) || !list_direct_ranks(merges, arena) ||
        (merges->is_regular && !list_joins(merges, vocabulary, arena)))
        return hr_no_memory(err);
    return HR_OK;
}

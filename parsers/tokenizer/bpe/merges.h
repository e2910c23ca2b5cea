/* BPE's merges: which pairs of tokens join, in what order, and to what. */
#pragma once

#include "parsers/tokenizer/parts/vocabulary.h"

/* A pair and its rank share 64 bits. */
#define HR_PAIR_ID_BITS 21
#define HR_RANK_BITS 22
#define HR_NO_SYMBOL ((1u << HR_PAIR_ID_BITS) - 1) /* every id is below it */
#define HR_NO_RANK ((1u << HR_RANK_BITS) - 1)
#define HR_DIRECT_IDS 256

typedef struct hr_merge_pair {
    uint32_t left, right;
} hr_merge_pair;

/* Hashes of a token's first and last characters. */
typedef struct hr_token_ends {
    uint16_t first, last;
} hr_token_ends;

#define HR_FREE_SLOT UINT64_MAX
#define HR_BUCKET_SLOTS 4

typedef struct hr_pair_bucket {
    uint64_t slots[HR_BUCKET_SLOTS];
} hr_pair_bucket;

typedef struct hr_merges {
    size_t count;
    hr_merge_pair *pairs; /* by rank */
    uint32_t *results;    /* by rank */
    /* In most models each result is `first_result` plus the rank, which spares reading it. */
    bool results_ascend;
    uint32_t first_result;
    /* Pairs with their ranks. One that finds its bucket full goes on to the next, which is rare. */
    hr_pair_bucket *buckets;
    uint64_t seed;
    int shift;
    /* A bit for the hash of each pair. It answers for most that have no rank, from fewer lines. */
    uint64_t *filter;
    /* The ranks of all pairs of the first ids, which in most byte-level models are the bytes. */
    uint32_t first_id, *direct_ranks;
    /* Each token's text is that of its parts, and each id has one text. Without that, nothing can
     * be told from the texts, and the two below are not set. */
    bool is_regular;
    hr_token_ends *ends; /* by id */
    /* A bit for each `last ^ first` of a pair. Where it is clear, no merge ever joins two symbols.
     */
    uint8_t *joins;
} hr_merges;

/* `json` is the model. So many bytes of a right part are a prefix, which a merge drops. */
hr_status hr_merges_load(hr_merges *merges, const hr_json_token *json,
                         const hr_vocabulary *vocabulary, size_t prefix_size, hr_arena *arena,
                         hr_error *err);

/* Merges the symbols of neighbouring words in place, and moves their `ends` with them. There are
 * fewer than 2^31 symbols. False when out of memory. */
typedef bool hr_word_merger(const hr_merges *merges, uint32_t *symbols, uint32_t *ends,
                            size_t count, hr_buf *scratch);
hr_word_merger *hr_word_merger_select(hr_cpu_flags cpu);

static inline uint64_t hr_pair_key(uint32_t left, uint32_t right)
{
    return ((uint64_t)left << HR_PAIR_ID_BITS | right) << HR_RANK_BITS;
}

/* The number of the pair's bit in the filter, which has 16 for each bucket. */
static inline uint64_t hr_pair_hash(const hr_merges *merges, uint64_t key)
{
    return (key >> HR_RANK_BITS) * merges->seed >> merges->shift;
}

static inline hr_pair_bucket *hr_bucket_of(const hr_merges *merges, uint64_t hash)
{
    return &merges->buckets[hash / 16];
}

static inline bool hr_may_have_rank(const hr_merges *merges, uint64_t hash)
{
    return merges->filter[hash / 64] >> hash % 64 & 1;
}

static inline uint32_t hr_rank_of_key(const hr_merges *merges, uint64_t key, uint64_t hash)
{
    for (const hr_pair_bucket *bucket = hr_bucket_of(merges, hash);; bucket++) {
        /* Of the slot with this pair only the rank is left, and any other stays larger. */
        uint64_t least = HR_NO_RANK;
        for (int i = 0; i < HR_BUCKET_SLOTS; i++) least = HR_MIN(least, bucket->slots[i] ^ key);
        uint64_t goes_on =
            (least == HR_NO_RANK) & (bucket->slots[HR_BUCKET_SLOTS - 1] != HR_FREE_SLOT);
        __asm__("" : "+r"(goes_on)); /* one branch, which is seldom taken */
        if (!goes_on) return (uint32_t)least;
    }
}

static inline uint32_t hr_merge_rank(const hr_merges *merges, uint32_t left, uint32_t right)
{
    uint64_t key = hr_pair_key(left, right);
    return hr_rank_of_key(merges, key, hr_pair_hash(merges, key));
}

/* The same, for symbols that have not been merged. */
static inline uint32_t hr_first_rank(const hr_merges *merges, uint32_t left, uint32_t right)
{
    uint32_t row = left - merges->first_id, column = right - merges->first_id;
    if ((row | column) < HR_DIRECT_IDS) return merges->direct_ranks[row * HR_DIRECT_IDS + column];
    return hr_merge_rank(merges, left, right);
}

static inline bool hr_may_join(const hr_merges *merges, uint32_t left, uint32_t right)
{
    unsigned bit = merges->ends[left].last ^ merges->ends[right].first;
    return merges->joins[bit / 8] >> bit % 8 & 1;
}

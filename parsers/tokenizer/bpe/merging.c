/* Merges the symbols of words: always the pair of the lowest rank, and of those the first.
 *
 * Each merge needs the one before it, and waits for tables that are seldom in the nearest caches.
 * So short words are merged side by side, with no branch on what the tables say, and wait together.
 */
#include "parsers/tokenizer/bpe/merges.h"

#define PLACE_BITS 6
#define PLACES (1 << PLACE_BITS)
/* A short word has a place before it and one after it, which hold HR_NO_SYMBOL. */
#define FEW (PLACES - 2)
#define NO_PAIR (HR_NO_RANK << PLACE_BITS)
#define SIDE_BY_SIDE 64
/* A word is cut where it can be, but into no shorter pieces than this. */
#define SHORTEST_PIECE 16

typedef struct short_word {
    _Alignas(64) uint32_t pairs[PLACES]; /* each is its rank, above the place of its left symbol */
    uint32_t symbols[PLACES];
    uint64_t alive; /* a bit for each place that still has a symbol */
    uint32_t best;  /* the pair that is being merged */
    uint32_t *end;  /* learns where its ids end */
} short_word;

/* A new pair that may have a rank. */
typedef struct question {
    uint64_t key, hash;
    uint32_t *pair;
} question;

HR_INLINE void start_word(const hr_merges *merges, short_word *word, const uint32_t *symbols,
                          size_t count)
{
    for (size_t at = 0; at < PLACES; at++) word->pairs[at] = NO_PAIR;
    word->alive = UINT64_MAX >> (FEW - count);
    word->symbols[0] = word->symbols[count + 1] = HR_NO_SYMBOL;
    if (count) word->symbols[1] = symbols[0];
    for (uint32_t at = 1; at < count; at++) {
        uint32_t right = symbols[at];
        __asm__(""
                : "+r"(right)); /* or the compiler copies with an instruction that starts slowly */
        word->symbols[at + 1] = right;
        word->pairs[at] = hr_first_rank(merges, symbols[at - 1], right) << PLACE_BITS | at;
    }
}

/* Looks at all places, since a few vectors cost less than a loop of uncertain length. */
HR_INLINE bool choose_pair(const hr_merges *merges, short_word *word)
{
    uint32_t best = UINT32_MAX;
#pragma GCC unroll 8
    for (size_t at = 0; at < PLACES; at++) best = HR_MIN(best, word->pairs[at]);
    word->best = best;
    bool found = best < NO_PAIR;
    if (!merges->results_ascend) __builtin_prefetch(&merges->results[(best >> PLACE_BITS) * found]);
    return found;
}

/* Returns the end of the questions, to which it adds one unless the filter has the answer. */
HR_INLINE question *ask(const hr_merges *merges, question *end, short_word *word, uint32_t place,
                        uint64_t key)
{
    uint64_t hash = hr_pair_hash(merges, key);
    word->pairs[place] = NO_PAIR | place;
    *end = (question){key, hash, &word->pairs[place]};
    return end + hr_may_have_rank(merges, hash);
}

HR_INLINE question *merge_pair(const hr_merges *merges, short_word *word, question *end)
{
    uint32_t at = word->best % PLACES, rank = word->best >> PLACE_BITS;
    uint32_t id = merges->results_ascend ? merges->first_result + rank : merges->results[rank];
    uint64_t earlier = word->alive & (((uint64_t)1 << at) - 1);
    uint64_t later = word->alive & -((uint64_t)2 << at);
    uint32_t before = 63 - (uint32_t)__builtin_clzll(earlier);
    uint32_t after = (uint32_t)__builtin_ctzll(later & (later - 1));
    word->alive ^= later & -later;
    word->pairs[__builtin_ctzll(later)] = NO_PAIR;
    word->symbols[at] = id;
    end = ask(merges, end, word, before, hr_pair_key(word->symbols[before], id));
    return ask(merges, end, word, at, hr_pair_key(id, word->symbols[after]));
}

HR_INLINE void answer(const hr_merges *merges, const question *first, const question *end)
{
    for (const question *asked = first; asked < end; asked++)
        __builtin_prefetch(hr_bucket_of(merges, asked->hash));
    for (const question *asked = first; asked < end; asked++) {
        uint32_t rank = hr_rank_of_key(merges, asked->key, asked->hash);
        *asked->pair = rank << PLACE_BITS | *asked->pair % PLACES;
    }
}

/* Writes their ids from ids[size] on, and returns the new size. */
HR_INLINE size_t finish_words(const hr_merges *merges, short_word *words, size_t count,
                              uint32_t *ids, size_t size)
{
    short_word *busy[SIDE_BY_SIDE];
    for (size_t i = 0; i < count; i++) busy[i] = &words[i];
    for (size_t left = count, kept; left; left = kept) {
        kept = 0;
        for (size_t i = 0; i < left; i++) {
            short_word *word = busy[i];
            busy[kept] = word;
            kept += choose_pair(merges, word);
        }
        question questions[2 * SIDE_BY_SIDE], *end = questions;
        for (size_t i = 0; i < kept; i++) end = merge_pair(merges, busy[i], end);
        answer(merges, questions, end);
    }
    for (short_word *word = words; word < words + count; word++) {
        for (uint64_t alive = word->alive - 1; alive & (alive - 1); alive &= alive - 1)
            ids[size++] = word->symbols[__builtin_ctzll(alive)];
        *word->end = (uint32_t)size;
    }
    return size;
}

typedef struct node {
    uint32_t symbol, before, after;
    uint32_t rank; /* of the pair that it starts */
} node;

/* A binary heap of ranks, each above the place of its pair. Pairs that have changed stay in it. */
typedef struct queue {
    uint64_t *items;
    size_t count;
} queue;

static void rise(queue *heap, size_t at, uint64_t item)
{
    for (; at && heap->items[(at - 1) / 2] >= item; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

static uint64_t pop(queue *heap)
{
    uint64_t *items = heap->items, least = items[0], last = items[--heap->count];
    /* The gap sinks to the bottom, where the last item most likely belongs. */
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += items[child + 1] < items[child];
        items[at] = items[child];
    }
    rise(heap, at, last);
    return least;
}

static void offer(const hr_merges *merges, queue *heap, node *nodes, uint32_t at)
{
    node *left = &nodes[at];
    left->rank = hr_merge_rank(merges, left->symbol, nodes[left->after].symbol);
    if (left->rank != HR_NO_RANK) rise(heap, heap->count++, (uint64_t)left->rank << 32 | at);
}

/* Takes n log n steps. Returns 0 when out of memory. */
static size_t merge_many(const hr_merges *merges, const uint32_t *from, size_t count, uint32_t *to,
                         hr_buf *scratch)
{
    /* Each merge takes one item from the queue, and adds at most two. */
    size_t bytes = (count + 2) * sizeof(node) + 2 * count * sizeof(uint64_t);
    node *nodes = hr_buf_room(scratch, bytes);
    if (!nodes) return 0;
    queue heap = {(uint64_t *)(nodes + count + 2), 0};
    for (uint32_t at = 0; at < count + 2; at++)
        nodes[at] = (node){at && at <= count ? from[at - 1] : HR_NO_SYMBOL, at - 1, at + 1, 0};
    for (uint32_t at = 1; at <= count; at++) offer(merges, &heap, nodes, at);
    while (heap.count) {
        uint64_t best = pop(&heap);
        uint32_t at = (uint32_t)best, id = merges->results[best >> 32];
        node *left = &nodes[at];
        /* `tokenizers` takes a pair for unchanged if it has the same result. */
        if (left->rank == HR_NO_RANK || merges->results[left->rank] != id) continue;
        node *gone = &nodes[left->after];
        gone->rank = HR_NO_RANK;
        left->symbol = id;
        left->after = gone->after;
        nodes[left->after].before = at;
        offer(merges, &heap, nodes, left->before);
        offer(merges, &heap, nodes, at);
    }
    size_t left = 0;
    for (uint32_t at = 1; at <= count; at = nodes[at].after) to[left++] = nodes[at].symbol;
    return left;
}

/* The symbols up to a place that no merge can cross. */
static inline size_t piece_size(const hr_merges *merges, const uint32_t *symbols, size_t count)
{
    if (count < 2 * SHORTEST_PIECE || !merges->is_regular) return count;
    size_t size = SHORTEST_PIECE;
    while (size < count && hr_may_join(merges, symbols[size - 1], symbols[size])) size++;
    return size;
}

HR_INLINE bool merge_words(const hr_merges *tables, uint32_t *symbols, uint32_t *ends, size_t count,
                           hr_buf *scratch)
{
    const hr_merges merges = *tables;
    short_word words[SIDE_BY_SIDE];
    size_t waiting = 0, at = 0, merged = 0;
    for (uint32_t *end = ends; end < ends + count; end++) {
        size_t last = *end;
        do {
            size_t size = piece_size(&merges, symbols + at, last - at);
            bool is_short = size <= (merges.is_regular ? FEW : 1);
            if (is_short) {
                start_word(&merges, &words[waiting], symbols + at, size);
                words[waiting++].end = end;
            }
            bool is_last = end == ends + count - 1 && at + size == last;
            if (!is_short || is_last || waiting == SIDE_BY_SIDE) {
                merged = finish_words(&merges, words, waiting, symbols, merged);
                waiting = 0;
            }
            if (!is_short) {
                size_t left = merge_many(tables, symbols + at, size, symbols + merged, scratch);
                if (!left) return false;
                merged += left;
                *end = (uint32_t)merged;
            }
            at += size;
        } while (at < last);
    }
    return true;
}

static bool merge_words_c(const hr_merges *merges, uint32_t *symbols, uint32_t *ends, size_t count,
                          hr_buf *scratch)
{
    return merge_words(merges, symbols, ends, count, scratch);
}

#if HR_X86
HR_TARGET_AVX2 static bool merge_words_avx2(const hr_merges *merges, uint32_t *symbols,
                                            uint32_t *ends, size_t count, hr_buf *scratch)
{
    return merge_words(merges, symbols, ends, count, scratch);
}
#endif

hr_word_merger *hr_word_merger_select(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return merge_words_avx2;
#endif
    (void)cpu;
    return merge_words_c;
}

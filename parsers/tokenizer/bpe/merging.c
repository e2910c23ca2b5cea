/* Merges the symbols of one word: always the pair of the lowest rank, and of those the first. */
#include "parsers/tokenizer/bpe/merges.h"

/* With a place before and after them, so many symbols have a bit each in one number. */
#define FEW 62
/* A word is cut where it can be, but into no shorter pieces than this. */
#define SHORTEST_PIECE 16

#define PLACE_BITS 6
#define NO_PAIR (HR_NO_RANK << PLACE_BITS)

static inline uint32_t least_of(const uint32_t *values, size_t count)
{
    uint32_t least = UINT32_MAX;
    for (size_t i = 0; i < count; i += 4) {
        uint32_t a = HR_MIN(values[i], values[i + 1]), b = HR_MIN(values[i + 2], values[i + 3]);
        a = HR_MIN(a, b);
        least = HR_MIN(least, a);
        __asm__("" : "+r"(least)); /* a vector could not be loaded until the last stores end */
    }
    return least;
}

/* Searches all pairs for each merge, which takes no branch that depends on them. */
static size_t merge_few(const hr_merges *table, const uint32_t *from, size_t count, uint32_t *to)
{
    const hr_merges merges = *table;
    /* A pair is its rank above the place of its left symbol. */
    uint32_t symbols[FEW + 2], pairs[FEW + 4];
    symbols[0] = symbols[count + 1] = HR_NO_SYMBOL;
    symbols[count] = from[count - 1];
    for (uint32_t at = 1; at < count; at++) {
        symbols[at] = from[at - 1];
        pairs[at] = hr_merge_rank(&merges, from[at - 1], from[at]) << PLACE_BITS | at;
    }
    pairs[count] = pairs[count + 1] = pairs[count + 2] = NO_PAIR;
    uint64_t alive = UINT64_MAX >> (FEW - count);
    for (uint32_t best; (best = least_of(pairs + 1, count - 1)) < NO_PAIR;) {
        uint32_t at = best % (1 << PLACE_BITS), id = merges.results[best >> PLACE_BITS];
        uint64_t later = alive & -((uint64_t)2 << at);
        uint32_t before = 63 - (uint32_t)__builtin_clzll(alive & (((uint64_t)1 << at) - 1));
        uint32_t gone = (uint32_t)__builtin_ctzll(later);
        uint32_t after = (uint32_t)__builtin_ctzll(later & (later - 1));
        alive ^= later & -later;
        symbols[at] = id;
        pairs[gone] = NO_PAIR;
        pairs[before] = hr_merge_rank(&merges, symbols[before], id) << PLACE_BITS | before;
        pairs[at] = hr_merge_rank(&merges, id, symbols[after]) << PLACE_BITS | at;
    }
    size_t left = 0;
    for (alive = (alive ^ (uint64_t)2 << count) >> 1; alive; alive &= alive - 1)
        to[left++] = symbols[1 + __builtin_ctzll(alive)];
    return left;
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
    node *nodes = count < UINT32_MAX - 2 ? hr_buf_room(scratch, bytes) : NULL;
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
static size_t piece_size(const hr_merges *merges, const uint32_t *symbols, size_t count)
{
    if (count < 2 * SHORTEST_PIECE || !merges->is_regular) return count;
    size_t size = SHORTEST_PIECE;
    while (size < count && hr_may_join(merges, symbols[size - 1], symbols[size])) size++;
    return size;
}

bool hr_merge_symbols(const hr_merges *merges, uint32_t *symbols, size_t *count, hr_buf *scratch)
{
    size_t merged = 0;
    for (size_t at = 0, size; at < *count; at += size) {
        size = piece_size(merges, symbols + at, *count - at);
        size_t left = size <= FEW && merges->is_regular
                          ? merge_few(merges, symbols + at, size, symbols + merged)
                          : merge_many(merges, symbols + at, size, symbols + merged, scratch);
        if (!left) return false;
        merged += left;
    }
    *count = merged;
    return true;
}

#include "queues/batch/bin_packing.h"

/* Frozen. More tries fill the bins no better. */
#define TRIED_PAIRS 8

/* The items that are in no bin yet. Those of one length are a list through `next`. */
typedef struct unplaced {
    hr_bin_item *items;
    size_t count;
    uint32_t *heads;
    uint64_t *lengths;
    int64_t shortest; /* exact while there are any */
} unplaced;

static bool has_length(const unplaced *left, int64_t length)
{
    return left->lengths[length / 64] >> length % 64 & 1;
}

/* The longest length up to `most` that is left, or 0. The lengths that a bin takes never rise, so
 * it passes over each word only a few times. */
static int64_t longest_within(const unplaced *left, int64_t most)
{
    if (!left->count || most < left->shortest) return 0;
    int64_t word = most / 64;
    uint64_t bits = left->lengths[word] & (UINT64_MAX >> (63 - most % 64));
    while (!bits) bits = left->lengths[--word];
    return word * 64 + 63 - __builtin_clzll(bits);
}

static uint32_t take(unplaced *left, int64_t length)
{
    uint32_t item = left->heads[length], next = left->items[item].next;
    left->heads[length] = next;
    left->lengths[length / 64] ^= (uint64_t)(next == HR_NO_ITEM) << length % 64;
    left->count--;
    while (left->count && !has_length(left, left->shortest)) left->shortest++;
    return item;
}

/* The longer of the pair that leaves least room, or `longest` if no pair that is tried does better
 * than that alone. Without this, bins of three or four similar items lose about 1%. */
static int64_t best_of_pairs(const unplaced *left, int64_t room, int64_t longest)
{
    int64_t best = longest, filled = longest;
    int64_t first = longest_within(left, HR_MIN(longest, room - left->shortest));
    for (int tried = 0; tried < TRIED_PAIRS && 2 * first > filled && filled < room; tried++) {
        bool has_twin = left->items[left->heads[first]].next != HR_NO_ITEM;
        int64_t second = longest_within(left, HR_MIN(room - first, first - !has_twin));
        if (first + second > filled) {
            best = first;
            filled = first + second;
        }
        first = longest_within(left, first - 1);
    }
    return best;
}

static void fill_bin(unplaced *left, int64_t longest, int64_t size)
{
    hr_bin_item *first = &left->items[take(left, longest)], *last = first;
    int64_t room = size;
    for (int64_t length = longest;;) {
        room -= length;
        length = longest_within(left, HR_MIN(room, length));
        if (!length) break;
        if (length < room && 2 * length >= room) length = best_of_pairs(left, room, length);
        last->next = take(left, length);
        last = &left->items[last->next];
    }
    last->next = HR_NO_ITEM;
    first->filled = (int32_t)(size - room);
}

static void list_by_length(unplaced *left)
{
    for (size_t i = left->count; i-- > 0;) {
        hr_bin_item *item = &left->items[i];
        item->next = left->heads[item->length];
        item->filled = 0;
        left->heads[item->length] = (uint32_t)i;
        left->lengths[item->length / 64] |= (uint64_t)1 << item->length % 64;
    }
}

int64_t hr_pack_bins(hr_bin_packer *packer, hr_bin_item *items, size_t count, int64_t bin_size)
{
    if (count >= HR_NO_ITEM) return -1;
    int32_t shortest = INT32_MAX, longest = 0;
    for (size_t i = 0; i < count; i++) {
        shortest = HR_MIN(shortest, items[i].length);
        longest = HR_MAX(longest, items[i].length);
    }
    size_t head_bytes = ((size_t)longest + 1) * sizeof(uint32_t);
    size_t length_bytes = ((size_t)longest / 64 + 1) * sizeof(uint64_t);
    unplaced left = {items, count, hr_buf_room(&packer->heads, head_bytes),
                     hr_buf_room(&packer->lengths, length_bytes), shortest};
    if (!left.heads || !left.lengths) return -1;
    memset(left.heads, 0xFF, head_bytes);
    memset(left.lengths, 0, length_bytes);
    list_by_length(&left);
    int64_t bins = 0;
    for (int64_t length = longest; left.count; bins++) {
        length = longest_within(&left, length);
        fill_bin(&left, length, bin_size);
    }
    return bins;
}

void hr_bin_packer_free(hr_bin_packer *packer)
{
    hr_buf_free(&packer->heads);
    hr_buf_free(&packer->lengths);
}

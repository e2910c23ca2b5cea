#include "queues/order/lanes.h"

#include "queues/order/selection.h"

/* Permuting fewer costs more than it mixes. */
#define FEWEST_PERMUTED 8

static int64_t part_in_lanes(int64_t lanes, uint64_t key, int64_t parts, int64_t stretch,
                             int64_t turn)
{
    /* Lanes of one block, or nearly, would otherwise come in the source's order. */
    if (parts < lanes * FEWEST_PERMUTED) {
        hr_permutation order = hr_permutation_make(key, parts);
        return hr_permute(&order, turn);
    }
    int64_t lane = turn % lanes, at = turn / lanes;
    int64_t start = hr_range_start(parts, lane, lanes);
    int64_t length = hr_dealt(parts, lane, lanes), stretches = length / stretch;
    uint64_t own_key = hr_key(key, (uint64_t)lane + 1);
    if (stretches >= FEWEST_PERMUTED && at < stretches * stretch) {
        hr_permutation order = hr_permutation_make(own_key, stretches);
        at = hr_permute(&order, at / stretch) * stretch + at % stretch;
    }
    /* Each lane starts anywhere, and so does the first, lest the same blocks meet in each epoch. */
    at = (at + (int64_t)(own_key % (uint64_t)length)) % length;
    return (start + at + (int64_t)(hr_key(key, 0) % (uint64_t)parts)) % parts;
}

int64_t hr_lanes_part(uint64_t key, int64_t parts, int64_t stretch, int64_t turn)
{
    return part_in_lanes(HR_SHUFFLE_LANES, key, parts, stretch, turn);
}

int64_t hr_lanes_part_among(int64_t ranks, uint64_t key, int64_t parts, int64_t stretch,
                            int64_t turn)
{
    int64_t least = parts / ranks, longer = parts % ranks;
    int64_t rank = turn < (least + 1) * longer ? turn / (least + 1) : (turn - longer) / least;
    int64_t start = hr_range_start(parts, rank, ranks);
    int64_t part =
        part_in_lanes(HR_MAX(HR_SHUFFLE_LANES / ranks, 1), hr_key(key, (uint64_t)rank + 1),
                      hr_dealt(parts, rank, ranks), stretch, turn - start);
    return (start + part + (int64_t)(hr_key(key, 0) % (uint64_t)parts)) % parts;
}

#include "queues/order/lanes.h"

#include "queues/order/selection.h"

#define LANES HR_SHUFFLE_LANES
/* Permuting fewer costs more than it mixes. */
#define FEWEST_PERMUTED 8

int64_t hr_lanes_part(uint64_t key, int64_t parts, int64_t stretch, int64_t turn)
{
    /* Lanes of one block, or nearly, would otherwise come in the source's order. */
    if (parts < (int64_t)LANES * FEWEST_PERMUTED) {
        hr_permutation order = hr_permutation_make(key, parts);
        return hr_permute(&order, turn);
    }
    int64_t lane = turn % LANES, at = turn / LANES;
    int64_t start = parts / LANES * lane + HR_MIN(lane, parts % LANES);
    int64_t length = hr_dealt(parts, lane, LANES), stretches = length / stretch;
    uint64_t own_key = hr_key(key, (uint64_t)lane + 1);
    if (stretches >= FEWEST_PERMUTED && at < stretches * stretch) {
        hr_permutation order = hr_permutation_make(own_key, stretches);
        at = hr_permute(&order, at / stretch) * stretch + at % stretch;
    }
    /* Each lane starts anywhere, and so does the first, lest the same blocks meet in each epoch. */
    at = (at + (int64_t)(own_key % (uint64_t)length)) % length;
    return (start + at + (int64_t)(hr_key(key, 0) % (uint64_t)parts)) % parts;
}

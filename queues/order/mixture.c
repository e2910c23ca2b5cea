#include "queues/order/mixture.h"

#include "core/random/permutation.h"
#include "core/random/rng.h"

/* Frozen: which source a draw falls to, and the weights' hash in a state, depend on this rounding.
 * One bit is left over, so that a whole part fits. */
#define PART_BITS 63
/* Frozen: the draws of an epoch's further laps depend on it. It is a prime above any epoch's draws.
 */
#define DRAWS_BETWEEN_EPOCHS ((UINT64_C(1) << 44) + 7)

void hr_mixture_weigh(hr_mixture *mixture, const double *weights)
{
    double rest = 0;
    mixture->records = 0;
    for (size_t i = mixture->count; i--;) {
        hr_mixture_source *source = &mixture->sources[i];
        rest += weights[i];
        source->part = 0;
        if (weights[i] > 0) {
            source->part = (uint64_t)(weights[i] / rest * (double)((uint64_t)1 << PART_BITS));
            mixture->records += source->records;
        }
    }
}

/* How many laps an epoch takes is not known to the next. So the first laps follow one another, and
 * each epoch takes its further ones from a range of its own, which for epoch 0 adjoins its first.
 */
uint64_t hr_mixture_first_draw(const hr_mixture *mixture, int64_t epoch, int64_t lap)
{
    uint64_t records = (uint64_t)mixture->records;
    if (!lap) return (uint64_t)epoch * records;
    return (uint64_t)epoch * DRAWS_BETWEEN_EPOCHS + (uint64_t)lap * records;
}

static uint64_t turns_before(const hr_mixture_source *source, uint64_t draw)
{
    return (uint64_t)(((__uint128_t)draw * source->part) >> PART_BITS);
}

/* Frozen: the order within each source depends on this key. */
static hr_permutation order_of_round(const hr_mixture_source *source, uint64_t key, uint64_t round)
{
    return hr_permutation_make(hr_key(hr_key(key, (uint64_t)source->first), round),
                               source->records);
}

int64_t hr_mixture_draw(const hr_mixture *mixture, uint64_t draw, bool shuffle, uint64_t key,
                        uint64_t *round)
{
    /* The last source with a weight takes every draw that reaches it. */
    const hr_mixture_source *from = mixture->sources;
    while (turns_before(from, draw + 1) == turns_before(from, draw)) {
        draw -= turns_before(from, draw);
        from++;
    }
    uint64_t turn = turns_before(from, draw), records = (uint64_t)from->records;
    *round = turn / records;
    if (!shuffle) return from->first + (int64_t)(turn % records);
    hr_permutation order = order_of_round(from, key, *round);
    return from->first + hr_permute(&order, (int64_t)(turn % records));
}

uint64_t hr_mixture_next_round(const hr_mixture *mixture, uint64_t draw, bool shuffle, uint64_t key,
                               int64_t index)
{
    const hr_mixture_source *from = mixture->sources;
    for (; index >= from->first + from->records; from++) draw -= turns_before(from, draw);
    uint64_t turn = turns_before(from, draw), records = (uint64_t)from->records;
    hr_permutation order = order_of_round(from, key, turn / records);
    int64_t place = shuffle ? hr_unpermute(&order, index - from->first) : index - from->first;
    return turn / records + ((uint64_t)place < turn % records);
}

#include "parsers/chat/tally.h"

#include "core/base/alloc.h"
#include "core/random/rng.h"

#define FIRST_CAPACITY 64

hr_tally *hr_tally_create(hr_step_counter *counter)
{
    hr_tally *tally = hr_calloc(1, sizeof *tally);
    if (!tally) return NULL;
    pthread_mutex_init(&tally->lock, NULL);
    tally->counter = counter;
    return tally;
}

/* The hash's slot, or the free one where it belongs. */
static uint64_t *slot_for(uint64_t *slots, size_t capacity, uint64_t hash)
{
    size_t at = (hash >> 1) & (capacity - 1);
    while (slots[at] && slots[at] != hash) at = (at + 1) & (capacity - 1);
    return &slots[at];
}

static bool grow(hr_tally *tally)
{
    size_t capacity = tally->capacity ? 2 * tally->capacity : FIRST_CAPACITY;
    uint64_t *slots = hr_calloc(capacity, sizeof *slots);
    if (!slots) return false;
    for (size_t i = 0; i < tally->capacity; i++)
        if (tally->slots[i]) *slot_for(slots, capacity, tally->slots[i]) = tally->slots[i];
    hr_free(tally->slots);
    tally->slots = slots;
    tally->capacity = capacity;
    return true;
}

static bool insert(hr_tally *tally, uint64_t hash)
{
    if (tally->count == HR_TALLY_MOST) return true;
    if (2 * tally->count >= tally->capacity && !grow(tally)) return false;
    uint64_t *slot = slot_for(tally->slots, tally->capacity, hash);
    if (*slot) return true;
    *slot = hash;
    tally->count++;
    hr_step_counter_add(tally->counter, 1);
    return true;
}

hr_status hr_tally_add(hr_tally *tally, uint64_t record_id, hr_error *err)
{
    pthread_mutex_lock(&tally->lock);
    bool inserted = insert(tally, hr_mix(record_id) | 1);
    pthread_mutex_unlock(&tally->lock);
    return inserted ? HR_OK : hr_no_memory(err);
}

void hr_tally_free(hr_tally *tally)
{
    if (!tally) return;
    pthread_mutex_destroy(&tally->lock);
    hr_free(tally->slots);
    hr_free(tally);
}

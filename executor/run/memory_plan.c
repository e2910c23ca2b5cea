/* Temporaries whose lives do not overlap share memory, which keeps a run small and in the cache. */
#include "executor/run/plan.h"

#include <math.h>
#include <stdlib.h>

/* Of the memories that came free last, so many are considered. */
enum { CHOICES = 32 };
/* Stands in for sizes that are only known in a run. */
#define TYPICAL_SIZE 64.0

static double guess_bytes(const hr_slot *slot)
{
    const hr_tensor *tensor = &slot->declared;
    double bytes = tensor->dtype ? (double)hr_item_size(tensor->dtype) : 1;
    for (int d = 0; d < tensor->rank; d++)
        bytes *= tensor->shape[d] < 0 ? TYPICAL_SIZE : (double)HR_MAX(tensor->shape[d], 1);
    return bytes;
}

static int by_first(const void *a, const void *b)
{
    return (*(hr_slot *const *)a)->first - (*(hr_slot *const *)b)->first;
}

static int by_last(const void *a, const void *b)
{
    return (*(hr_slot *const *)a)->last - (*(hr_slot *const *)b)->last;
}

/* Takes the memory of the dead slot that is nearest in size, if one is within a factor of four. */
static hr_memory *inherit(const hr_slot *heir, hr_slot **dead, size_t *count)
{
    size_t best = *count;
    double wanted = guess_bytes(heir), best_ratio = 4;
    for (size_t i = *count > CHOICES ? *count - CHOICES : 0; i < *count; i++) {
        double bytes = guess_bytes(dead[i]), ratio = fmax(bytes / wanted, wanted / bytes);
        if (ratio <= best_ratio) {
            best = i;
            best_ratio = ratio;
        }
    }
    if (best == *count) return NULL;
    hr_memory *memory = dead[best]->own.planned;
    memmove(dead + best, dead + best + 1, (--*count - best) * sizeof *dead);
    return memory;
}

/* `starts` holds the slots, and has room for them twice more. */
static bool assign(hr_plan *plan, hr_slot **starts, size_t count)
{
    hr_slot **ends = memcpy(starts + count, starts, count * sizeof *starts), **dead = ends + count;
    qsort(starts, count, sizeof *starts, by_first);
    qsort(ends, count, sizeof *ends, by_last);
    size_t dead_count = 0;
    for (size_t i = 0; i < count; i++) {
        for (; (*ends)->last < starts[i]->first; ends++) dead[dead_count++] = *ends;
        hr_memory *memory = inherit(starts[i], dead, &dead_count);
        if (!memory) {
            memory = hr_arena_calloc(&plan->arena, 1, sizeof *memory);
            if (!memory || !hr_buf_append(&plan->memories, &memory, sizeof memory)) return false;
        }
        starts[i]->own.planned = memory;
    }
    return true;
}

hr_status hr_plan_memory(hr_plan *plan, hr_error *err)
{
    hr_buf slots = {0};
    bool fine = true;
    for (hr_env *env = plan->root; fine && env; env = env->next) {
        slots.size = 0;
        for (hr_slot *slot = env->first_slot; fine && slot; slot = slot->next)
            if (slot->first >= 0) fine = hr_buf_append(&slots, &slot, sizeof slot);
        fine = fine && hr_buf_room(&slots, 2 * slots.size) &&
               assign(plan, HR_BUF_ITEMS(slots, hr_slot *), HR_BUF_COUNT(slots, hr_slot *));
    }
    hr_buf_free(&slots);
    return fine ? HR_OK : hr_no_memory(err);
}

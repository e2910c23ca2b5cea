#include "pipeline/engine/run_slots.h"

#include "core/base/invariant.h"

static void free_slot(hr_run_slot *slot)
{
    hr_rows_free(&slot->run.rows);
    hr_buf_free(&slot->run.irregular_records);
    hr_free(slot);
}

static hr_run_slot *create_slot(const hr_run_slots *slots)
{
    hr_run_slot *slot = hr_calloc(1, sizeof *slot);
    if (!slot) return NULL;
    if (hr_rows_init(&slot->run.rows, slots->layout, slots->allocator)) return slot;
    free_slot(slot);
    return NULL;
}

/* Prefers one that this seat has used, whose memory may still be in its cache. */
static hr_run_slot *take_spare(hr_run_slots *slots, int seat)
{
    hr_run_slot **link = &slots->spare;
    while (*link && (*link)->seat != seat) link = &(*link)->next;
    if (!*link) link = &slots->spare;
    hr_run_slot *slot = *link;
    *link = slot->next;
    return slot;
}

hr_run_slot *hr_run_slots_add(hr_run_slots *slots, int seat)
{
    hr_run_slot *slot = slots->spare ? take_spare(slots, seat) : create_slot(slots);
    if (!slot) return NULL;
    slot->next = NULL;
    slot->state = HR_RUN_PLANNED;
    slot->seat = seat;
    if (slots->first)
        slots->last->next = slot;
    else
        slots->first = slot;
    slots->last = slot;
    slots->count++;
    return slot;
}

void hr_run_slots_remove_first(hr_run_slots *slots)
{
    hr_run_slot *slot = slots->first;
    HR_INVARIANT(!slot->slice.window);
    slots->first = slot->next;
    slots->count--;
    hr_run_clear(&slot->run);
    slot->next = slots->spare;
    slots->spare = slot;
}

void hr_run_slots_free(hr_run_slots *slots)
{
    HR_INVARIANT(!slots->first);
    while (slots->spare) {
        hr_run_slot *slot = slots->spare;
        slots->spare = slot->next;
        free_slot(slot);
    }
}

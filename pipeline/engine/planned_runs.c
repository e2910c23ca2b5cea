#include "pipeline/engine/planned_runs.h"

#include "core/base/invariant.h"

static void free_run(hr_planned_run *planned)
{
    hr_rows_free(&planned->run.rows);
    hr_buf_free(&planned->run.irregular_records);
    hr_free(planned);
}

static hr_planned_run *create_run(const hr_planned_runs *runs)
{
    hr_planned_run *planned = hr_calloc(1, sizeof *planned);
    if (!planned) return NULL;
    if (hr_rows_init(&planned->run.rows, runs->layout, runs->allocator)) return planned;
    free_run(planned);
    return NULL;
}

/* Prefers one that this seat has used, whose memory may still be in its cache. */
static hr_planned_run *take_spare(hr_planned_runs *runs, int seat)
{
    hr_planned_run **link = &runs->spare;
    while (*link && (*link)->seat != seat) link = &(*link)->next;
    if (!*link) link = &runs->spare;
    hr_planned_run *planned = *link;
    *link = planned->next;
    return planned;
}

hr_planned_run *hr_planned_runs_add(hr_planned_runs *runs, int seat)
{
    hr_planned_run *planned = runs->spare ? take_spare(runs, seat) : create_run(runs);
    if (!planned) return NULL;
    planned->next = NULL;
    planned->state = HR_RUN_PLANNED;
    planned->seat = seat;
    if (runs->first)
        runs->last->next = planned;
    else
        runs->first = planned;
    runs->last = planned;
    runs->count++;
    return planned;
}

void hr_planned_runs_remove_first(hr_planned_runs *runs)
{
    hr_planned_run *planned = runs->first;
    HR_INVARIANT(!planned->slice.window);
    runs->first = planned->next;
    runs->count--;
    hr_run_clear(&planned->run);
    planned->next = runs->spare;
    runs->spare = planned;
}

void hr_planned_runs_free(hr_planned_runs *runs)
{
    HR_INVARIANT(!runs->first);
    while (runs->spare) {
        hr_planned_run *planned = runs->spare;
        runs->spare = planned->next;
        free_run(planned);
    }
}

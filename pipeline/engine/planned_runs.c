#include "pipeline/engine/planned_runs.h"

#include "core/base/invariant.h"

hr_planned_run *hr_planned_runs_add(hr_planned_runs *runs, int seat)
{
    if (!runs->spare) runs->spare = hr_calloc(1, sizeof *runs->spare);
    hr_planned_run *planned = runs->spare;
    if (!planned) return NULL;
    planned->run.parsed = hr_batch_pool_take(runs->run_pool, seat);
    if (!planned->run.parsed) return NULL;
    runs->spare = planned->next;
    planned->next = NULL;
    planned->state = HR_RUN_PLANNED;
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
        hr_buf_free(&planned->run.irregular_records);
        hr_free(planned);
    }
}

/* The tasks by which one pool does an engine's jobs: one for each seat. A task stays in the pool
 * for as long as it finds jobs, and is idle otherwise. The caller holds one lock around all calls.
 *
 * Only one task is submitted at a time. Once it has begun and found a job it submits the next, so
 * all seats come to work if there is enough, and few threads wake in vain if there is not. */
#pragma once

#include "core/base/invariant.h"
#include "core/threads/pool.h"

typedef struct hr_job_task hr_job_task;
struct hr_job_task {
    hr_task task;
    void *owner;
    hr_job_task *next_idle;
};

/* Zeroed, it has no pool and can submit nothing. */
typedef struct hr_job_tasks {
    hr_pool *pool;
    hr_job_task *all, *idle;
    hr_job_task *submitted; /* and not begun yet */
    int active;             /* those that are not idle */
} hr_job_tasks;

/* Each task calls `run`, and has `owner`. False when out of memory. */
bool hr_job_tasks_init(hr_job_tasks *tasks, hr_pool *pool, bool (*run)(hr_task *task, int seat),
                       void *owner);
/* Takes back, for good, those that wait in the pool's queue. The running ones stay active. */
void hr_job_tasks_cancel(hr_job_tasks *tasks);
/* None may be active. */
void hr_job_tasks_free(hr_job_tasks *tasks);

static inline bool hr_job_tasks_can_submit(const hr_job_tasks *tasks)
{
    return tasks->idle && !tasks->submitted;
}

void hr_job_tasks_submit(hr_job_tasks *tasks);

/* A task calls this first, each time that it runs. */
static inline void hr_job_tasks_begin(hr_job_tasks *tasks, const hr_job_task *task)
{
    if (tasks->submitted == task) tasks->submitted = NULL;
}

/* A task calls this before it returns false. */
static inline void hr_job_tasks_retire(hr_job_tasks *tasks, hr_job_task *task)
{
    HR_INVARIANT(tasks->active > 0 && tasks->submitted != task);
    task->next_idle = tasks->idle;
    tasks->idle = task;
    tasks->active--;
}

#include "pipeline/engine/job_tasks.h"

#include "core/base/alloc.h"

bool hr_job_tasks_init(hr_job_tasks *tasks, hr_pool *pool, bool (*run)(hr_task *task, int seat),
                       void *owner)
{
    int count = hr_pool_seats(pool);
    *tasks = (hr_job_tasks){.pool = pool, .all = hr_calloc((size_t)count, sizeof *tasks->all)};
    if (!tasks->all) return false;
    for (int i = 0; i < count; i++) {
        tasks->all[i] = (hr_job_task){.task.run = run, .owner = owner, .next_idle = tasks->idle};
        tasks->idle = &tasks->all[i];
    }
    return true;
}

void hr_job_tasks_submit(hr_job_tasks *tasks)
{
    HR_INVARIANT(hr_job_tasks_can_submit(tasks));
    hr_job_task *task = tasks->idle;
    tasks->idle = task->next_idle;
    tasks->submitted = task;
    tasks->active++;
    hr_pool_submit(tasks->pool, &task->task);
}

void hr_job_tasks_cancel(hr_job_tasks *tasks)
{
    for (int i = 0; tasks->active && i < hr_pool_seats(tasks->pool); i++)
        if (hr_pool_cancel(tasks->pool, &tasks->all[i].task)) tasks->active--;
}

void hr_job_tasks_free(hr_job_tasks *tasks)
{
    HR_INVARIANT(tasks->active == 0);
    hr_free(tasks->all);
}

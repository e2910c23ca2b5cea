/* The engine's jobs: which is next, and doing it. */
#pragma once

#include "pipeline/engine/engine_state.h"

/* These three need the lock. */

bool hr_engine_has_job(hr_engine *engine);
/* Unlocks while it works. False if there is nothing to do. */
bool hr_engine_do_job(hr_engine *engine, int seat);
/* Has each pool look for a job, if there is one and no task is on its way yet. */
void hr_engine_submit_tasks(hr_engine *engine);

/* The tasks of the pool and of the I/O pool, which call them without the lock. Each call does one
 * job. */
bool hr_engine_run_task(hr_task *task, int seat);
bool hr_engine_run_io_task(hr_task *task, int seat);

library_sources += files(
  'batch_steps.c',
  'delivery_queue.c',
  'engine.c',
  'engine_state.c',
  'feeders.c',
  'job_tasks.c',
  'jobs.c',
  'look_ahead.c',
  'planned_runs.c',
  'planner.c',
  'remote_prefetch.c',
)

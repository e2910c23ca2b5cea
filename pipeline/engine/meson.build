library_sources += files(
  'batch_steps.c',
  'delivery_queue.c',
  'disk_prefetch.c',
  'engine.c',
  'job_tasks.c',
  'planned_runs.c',
  'planner.c',
  'prefetch.c',
  'remote_prefetch.c',
  'run_parser.c',
)

library_sources += files(
  'batch_steps.c',
  'disk_prefetch.c',
  'engine.c',
  'planner.c',
  'remote_prefetch.c',
  'run_parser.c',
  'scheduler.c',
)

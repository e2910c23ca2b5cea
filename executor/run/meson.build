library_sources += files(
  'executor.c',
  'memory_plan.c',
  'plan.c',
  'prepare.c',
  'run_ops.c',
  'stopping.c',
)

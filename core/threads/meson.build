library_sources += files(
  'activity.c',
  'cores.c',
  'forks.c',
  'pool.c',
  'pool_for.c',
)

library_sources += files(
  'activity.c',
  'forks.c',
  'pool.c',
  'pool_for.c',
)

cli_sources += files(
  'bench.c',
  'check.c',
  'dump.c',
  'index.c',
  'list.c',
  'pack.c',
  'peek.c',
  'run.c',
)

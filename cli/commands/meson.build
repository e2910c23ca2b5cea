cli_sources += files(
  'bench.c',
  'bench_measure.c',
  'check.c',
  'dump.c',
  'index.c',
  'list.c',
  'pack.c',
  'pack_files.c',
  'pack_writers.c',
  'peek.c',
  'run.c',
  'run_feeds.c',
)

library_sources += files(
  'disk_prefetch.c',
  'disk_waits.c',
  'prefetch.c',
  'run_measurer.c',
  'run_parser.c',
  'sorter.c',
)

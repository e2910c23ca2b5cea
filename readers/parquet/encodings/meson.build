library_sources += files(
  'delta.c',
  'kernels.c',
  'runs.c',
  'snappy.c',
  'values.c',
)

subdir('x86')

library_sources += files(
  'delta.c',
  'runs.c',
  'unpack.c',
  'values.c',
)

subdir('x86')

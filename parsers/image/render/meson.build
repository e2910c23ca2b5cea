library_sources += files(
  'filter.c',
  'kernels.c',
  'render.c',
)

subdir('x86')

library_sources += files(
  'filter.c',
  'kernels.c',
  'render.c',
)

subdir('arm')
subdir('x86')

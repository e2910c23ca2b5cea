library_sources += files(
  'filter.c',
  'kernels.c',
  'render.c',
  'slant.c',
)

subdir('arm')
subdir('x86')

library_sources += files(
  'filter.c',
  'image_padder.c',
  'kernels.c',
  'raster.c',
  'raster_render.c',
  'render.c',
  'slant.c',
)

subdir('arm')
subdir('x86')

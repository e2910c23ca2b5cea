library_sources += files(
  'alignment.c',
  'draws.c',
  'input.c',
  'normalize.c',
  'picture.c',
  'rasters.c',
  'step.c',
  'transform_query.c',
  'unfollowed.c',
  'warp.c',
)

subdir('augment')
subdir('codecs')
subdir('geometry')
subdir('jpeg')
subdir('outlines')
subdir('png')
subdir('render')
subdir('shapes')
subdir('targets')
subdir('tiff')

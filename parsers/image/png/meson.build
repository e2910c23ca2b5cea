library_deps += dependency('spng')

library_sources += files(
  'chunks.c',
  'inflate.c',
  'libspng.c',
  'png.c',
  'unfilter.c',
  'window.c',
)

subdir('x86')

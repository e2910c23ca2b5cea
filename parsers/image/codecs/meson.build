library_deps += [dependency('spng'), dependency('libwebp')]

library_sources += files(
  'codec.c',
  'decode.c',
  'exif.c',
  'png.c',
  'webp.c',
)

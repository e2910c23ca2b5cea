library_deps += dependency('libwebp')

library_sources += files(
  'codec.c',
  'decode.c',
  'exif.c',
  'verdicts.c',
  'webp.c',
)

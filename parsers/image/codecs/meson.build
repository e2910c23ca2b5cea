library_deps += [dependency('libwebp'), cc.find_library('gif', has_headers: 'gif_lib.h')]

library_sources += files(
  'aspect.c',
  'bmp.c',
  'codec.c',
  'decode.c',
  'exif.c',
  'gif.c',
  'stored.c',
  'verdicts.c',
  'webp.c',
)

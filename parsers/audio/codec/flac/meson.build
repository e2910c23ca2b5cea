library_sources += files(
  'channels.c',
  'checksum.c',
  'flac.c',
  'kernels.c',
  'ogg.c',
  'stream.c',
  'subframe.c',
)

subdir('x86')

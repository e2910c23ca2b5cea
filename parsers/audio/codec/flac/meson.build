library_sources += files(
  'channels.c',
  'checksum.c',
  'kernels.c',
  'stream.c',
  'subframe.c',
)

subdir('x86')

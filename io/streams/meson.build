library_deps += [
  dependency('zlib'),
  dependency('libisal'),
  dependency('liblz4'),
  dependency('liblzma'),
  dependency('libzstd'),
  cc.find_library('bz2'),
  cc.find_library('snappy'),
]

library_sources += files(
  'bzip2.c',
  'checksum.c',
  'compressor.c',
  'deflate.c',
  'lz4.c',
  'snappy.c',
  'stream.c',
  'xz.c',
  'zstd.c',
)

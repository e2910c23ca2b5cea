library_deps += [dependency('zlib'), dependency('libisal'), dependency('libzstd'), cc.find_library('snappy')]

library_sources += files(
  'checksum.c',
  'compressor.c',
  'snappy.c',
  'stream.c',
)

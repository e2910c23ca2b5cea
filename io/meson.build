library_deps += [dependency('zlib'), dependency('libisal'), dependency('libzstd'), cc.find_library('snappy')]
library_sources += files(
  'checksum.c',
  'compressor.c',
  'file.c',
  'journal.c',
  'output.c',
  'paths.c',
  'snappy.c',
  'stream.c',
  'trace.c',
  'utf8.c',
)

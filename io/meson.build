library_deps += [dependency('zlib'), dependency('libisal'), dependency('libzstd'), cc.find_library('snappy')]
library_sources += files(
  'cache_folder.c',
  'checksum.c',
  'compressor.c',
  'file.c',
  'journal.c',
  'output.c',
  'paths.c',
  'record_index.c',
  'snappy.c',
  'stream.c',
  'trace.c',
  'utf8.c',
)

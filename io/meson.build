library_deps += [dependency('zlib'), dependency('libisal'), cc.find_library('snappy')]
library_sources += files(
  'file.c',
  'output.c',
  'trace.c',
)

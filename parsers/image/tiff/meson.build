# Its headers alone: the library is loaded on first use.
library_deps += dependency('libtiff-4', version: '>=4.5').partial_dependency(compile_args: true, includes: true)

library_sources += files(
  'chunks.c',
  'libtiff.c',
  'tags.c',
)

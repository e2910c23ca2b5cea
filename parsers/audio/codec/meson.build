# Their headers alone: the libraries are loaded on first use.
library_deps += dependency('sndfile', version: '>=1.2').partial_dependency(compile_args: true, includes: true)

library_sources += files(
  'recording.c',
  'sndfile.c',
)

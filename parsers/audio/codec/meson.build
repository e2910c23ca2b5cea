# Their headers alone: the libraries are loaded on first use.
bundled_deps += {'sndfile': dependency('sndfile', version: '>=1.2')}
library_deps += bundled_deps['sndfile'].partial_dependency(compile_args: true, includes: true)

library_sources += files(
  'recording.c',
  'sndfile.c',
)

subdir('flac')

# Their headers alone: the libraries are loaded on first use.
bundled_deps += {'sndfile': dependency('sndfile', version: '>=1.2')}
library_deps += bundled_deps['sndfile'].partial_dependency(compile_args: true, includes: true)
bundled_deps += {'mpg123': dependency('libmpg123', version: '>=1.26')}
library_deps += bundled_deps['mpg123'].partial_dependency(compile_args: true, includes: true)

library_sources += files(
  'flac.c',
  'kinds.c',
  'libsndfile.c',
  'mp3.c',
  'mp3_packets.c',
  'ogg.c',
  'ogg_pages.c',
  'recording.c',
  'wav.c',
)

subdir('flac')

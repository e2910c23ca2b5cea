# Its headers alone: the library is loaded on first use.
bundled_deps += {'soxr': dependency('soxr')}
library_deps += bundled_deps['soxr'].partial_dependency(compile_args: true, includes: true)

library_sources += files(
  'decode_audio.c',
  'random_segment.c',
  'resample.c',
  'waveform.c',
)

subdir('augment')
subdir('codec')
subdir('features')

library_sources += files(
  'match.c',
  'pattern.c',
)

subdir('arm')
subdir('x86')

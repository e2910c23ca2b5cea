library_sources += files(
  'config.c',
  'vocabulary.c',
)

library_sources += files(
  'cache.c',
  'sample_codec.c',
)

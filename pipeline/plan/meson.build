library_sources += files(
  'sharding.c',
  'weights.c',
)

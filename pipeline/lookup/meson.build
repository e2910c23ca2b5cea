library_sources += files(
  'collect.c',
  'finder.c',
  'lone_batch.c',
  'sample.c',
)

library_sources += files(
  'detect.c',
  'identity.c',
  'network.c',
  'origin.c',
  'seek_stores.c',
  'sources.c',
)

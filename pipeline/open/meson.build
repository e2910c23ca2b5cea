library_sources += files(
  'detect.c',
  'identity.c',
  'jpeg_index.c',
  'network.c',
  'sources.c',
)

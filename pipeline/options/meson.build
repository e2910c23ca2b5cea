library_sources += files(
  'calls.c',
  'classes.c',
  'indices.c',
  'launcher.c',
  'reader_options.c',
  'resolve.c',
  'split.c',
  'supplied.c',
)

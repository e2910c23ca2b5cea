library_sources += files(
  'calls.c',
  'classes.c',
  'launcher.c',
  'reader_options.c',
  'resolve.c',
  'supplied.c',
)

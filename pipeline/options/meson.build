library_sources += files(
  'classes.c',
  'launcher.c',
  'reader_options.c',
  'resolve.c',
)

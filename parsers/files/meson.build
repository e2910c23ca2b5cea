library_sources += files(
  'read_file.c',
)

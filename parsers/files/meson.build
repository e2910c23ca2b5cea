library_sources += files(
  'path_advice.c',
  'read_file.c',
)

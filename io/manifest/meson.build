library_sources += files(
  'file_field.c',
  'named_path.c',
)

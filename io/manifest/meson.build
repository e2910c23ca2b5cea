library_sources += files(
  'file_field.c',
  'mapped_files.c',
  'named_path.c',
)

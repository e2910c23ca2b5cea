library_sources += files(
  'edit.c',
  'file.c',
  'name_map.c',
  'program.c',
)

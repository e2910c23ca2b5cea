library_sources += files(
  'file_set.c',
  'folder.c',
  'list.c',
  'list_layout.c',
  'list_rows.c',
)

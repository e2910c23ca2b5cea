library_sources += files(
  'box_notes.c',
  'class_notes.c',
  'file_set.c',
  'folder.c',
  'list.c',
  'list_json.c',
  'list_layout.c',
  'list_rows.c',
  'pairing.c',
  'splits.c',
  'stems.c',
  'zipped_header.c',
)

library_sources += files(
  'feature.c',
  'json.c',
  'json_index.c',
  'json_table.c',
  'tf_example.c',
)

library_sources += files(
  'feature.c',
  'json.c',
  'tf_example.c',
)

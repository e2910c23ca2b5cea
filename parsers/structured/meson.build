library_sources += files(
  'feature.c',
  'json.c',
  'json_tape.c',
  'tf_example.c',
)

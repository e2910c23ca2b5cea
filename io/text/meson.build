library_sources += files(
  'delimited.c',
  'encoding.c',
  'json_tape.c',
)

library_deps += dependency('libutf8proc')

library_sources += files(
  'class_list.c',
  'delimited.c',
  'encoding.c',
  'json_escapes.c',
  'json_stream.c',
  'json_tape.c',
  'spelling.c',
)

library_deps += dependency('libutf8proc')

library_sources += files(
  'delimited.c',
  'encoding.c',
  'json_tape.c',
  'spelling.c',
)

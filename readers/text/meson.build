library_sources += files(
  'guesses.c',
  'json_array.c',
  'line_ends.c',
  'quoted_rows.c',
  'text.c',
)

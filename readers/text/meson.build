library_sources += files(
  'line_ends.c',
  'quoted_rows.c',
  'text.c',
)

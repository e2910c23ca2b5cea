library_sources += files(
  'block.c',
  'cursor.c',
  'source.c',
)

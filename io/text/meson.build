library_sources += files(
  'delimited.c',
  'encoding.c',
)

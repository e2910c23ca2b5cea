library_sources += files(
  'framed.c',
  'framed_index.c',
  'lookahead.c',
)

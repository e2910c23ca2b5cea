library_sources += files(
  'join.c',
  'state.c',
  'terms.c',
)

library_sources += files(
  'group.c',
  'history.c',
  'strand.c',
)

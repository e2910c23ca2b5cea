library_sources += files(
  'group.c',
  'history.c',
  'rank_reader.c',
)

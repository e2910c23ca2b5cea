library_sources += files(
  'caching_allocator.c',
  'group.c',
  'history.c',
  'rank_reader.c',
)

library_sources += files(
  'index_store.c',
  'indexed.c',
)

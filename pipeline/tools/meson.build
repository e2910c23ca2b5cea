library_sources += files(
  'record_indexer.c',
  'seek_indexer.c',
  'writer.c',
)

library_sources += files(
  'jpeg_indexer.c',
  'record_indexer.c',
  'writer.c',
)

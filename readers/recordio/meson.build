library_sources += files(
  'index.c',
  'recordio.c',
  'writer.c',
)

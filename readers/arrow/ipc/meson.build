library_sources += files(
  'file.c',
  'flatbuffer.c',
  'inflate.c',
  'message.c',
  'row.c',
  'schema.c',
  'source.c',
)

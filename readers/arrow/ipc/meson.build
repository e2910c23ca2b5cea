library_sources += files(
  'flatbuffer.c',
  'message.c',
  'schema.c',
)

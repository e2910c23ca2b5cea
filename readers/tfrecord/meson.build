library_sources += files(
  'tfrecord.c',
  'writer.c',
)

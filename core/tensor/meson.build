library_sources += files(
  'batch.c',
  'dtype.c',
  'serialize.c',
  'tensor.c',
)

library_sources += files(
  'batch.c',
  'decimal.c',
  'dtype.c',
  'serialize.c',
  'tensor.c',
)

library_sources += files(
  'index.c',
  'mxnet.c',
)

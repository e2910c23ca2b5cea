library_sources += files(
  'device.c',
  'dlpack.c',
)

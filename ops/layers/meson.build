library_sources += files(
  'layers.c',
  'minimize.c',
  'parameter.c',
)

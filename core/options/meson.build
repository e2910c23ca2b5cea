library_sources += files(
  'catalog.c',
  'options.c',
  'spec.c',
)

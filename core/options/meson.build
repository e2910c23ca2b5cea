library_sources += files(
  'catalog.c',
  'globs.c',
  'options.c',
  'spec.c',
)

library_sources += files(
  'alloc.c',
)

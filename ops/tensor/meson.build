library_sources += files(
  'concat.c',
  'fill.c',
  'flatten.c',
  'reshape.c',
)

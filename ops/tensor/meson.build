library_sources += files(
  'concat.c',
  'fill.c',
  'reshape.c',
)

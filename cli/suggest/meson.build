cli_sources += files(
  'arrays.c',
  'content.c',
  'features.c',
  'fluid.c',
  'gaps.c',
  'hints.c',
  'images.c',
  'lines.c',
  'preview.c',
  'suggest.c',
  'table.c',
  'tar.c',
)

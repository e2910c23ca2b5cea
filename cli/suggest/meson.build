cli_sources += files(
  'content.c',
  'features.c',
  'fluid.c',
  'hints.c',
  'images.c',
  'lines.c',
  'preview.c',
  'suggest.c',
  'table.c',
  'tar.c',
)

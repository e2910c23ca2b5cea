cli_sources += files(
  'features.c',
  'lines.c',
  'preview.c',
  'suggest.c',
  'table.c',
)

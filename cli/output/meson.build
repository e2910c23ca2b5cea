cli_sources += files(
  'arrays.c',
  'json.c',
  'npy_writer.c',
  'properties.c',
  'report.c',
  'sheet.c',
  'sources.c',
  'staging.c',
  'text.c',
  'tokens.c',
  'values.c',
)

library_sources += files(
  'class_id.c',
  'fill_missing.c',
  'inputs.c',
  'standardize.c',
  'stats_file.c',
)

library_sources += files(
  'array_rows.c',
  'idx_sidecar.c',
  'inputs.c',
  'row_files.c',
  'side_by_side.c',
)

library_sources += files(
  'idx_sidecar.c',
  'inputs.c',
  'row_files.c',
  'side_by_side.c',
)

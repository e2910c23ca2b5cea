library_sources += files(
  'bind.c',
  'data_frames.c',
  'dialect.c',
  'doubts.c',
  'file.c',
  'parse.c',
  'plan.c',
  'preview.c',
  'quoting.c',
  'row.c',
  'sniff.c',
)

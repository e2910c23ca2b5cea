library_sources += files(
  'bind.c',
  'dialect.c',
  'file.c',
  'parse.c',
  'plan.c',
  'preview.c',
  'row.c',
  'sniff.c',
)

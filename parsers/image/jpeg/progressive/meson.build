library_sources += files(
  'checkpoints.c',
  'codes.c',
  'coefficients.c',
  'entropy.c',
  'progressive.c',
  'rows.c',
  'script.c',
)

library_sources += files(
  'carriage.c',
  'masks.c',
  'points.c',
  'raw.c',
  'rows.c',
  'targets.c',
  'transform.c',
)

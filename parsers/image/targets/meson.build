library_sources += files(
  'carriage.c',
  'masks.c',
  'pick.c',
  'points.c',
  'raw.c',
  'rows.c',
  'targets.c',
  'transform.c',
)

subdir('x86')

library_sources += files(
  'cast.c',
  'items.c',
  'pieces.c',
  'runtime.c',
  'scope.c',
  'transform.c',
  'variable.c',
)

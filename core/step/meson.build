library_sources += files(
  'attributes.c',
  'binder.c',
  'columns.c',
  'field.c',
  'flat.c',
  'missing.c',
  'sharing.c',
)

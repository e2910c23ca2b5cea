library_sources += files(
  'attributes.c',
  'binder.c',
  'columns.c',
  'field.c',
  'flat.c',
  'followers.c',
  'measure.c',
  'missing.c',
  'sharing.c',
)

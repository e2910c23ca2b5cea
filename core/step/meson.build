library_sources += files(
  'attributes.c',
  'binder.c',
  'field.c',
)

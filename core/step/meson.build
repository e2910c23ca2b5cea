library_sources += files(
  'binder.c',
  'field.c',
)

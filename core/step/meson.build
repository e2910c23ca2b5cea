library_sources += files(
  'binder.c',
  'field.c',
  'text_layout.c',
)

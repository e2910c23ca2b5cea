library_sources += files(
  'model.c',
  'parameters.c',
)

library_sources += files(
  'corrections.c',
  'notes.c',
)

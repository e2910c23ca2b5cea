library_sources += files(
  'journal.c',
  'record_index.c',
)

library_sources += files(
  'feed.c',
  'print.c',
  'save.c',
  'visualdl.c',
)

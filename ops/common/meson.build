library_sources += files(
  'broadcast.c',
  'common.c',
)

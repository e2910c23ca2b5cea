library_sources += files(
  'media.c',
  'unread.c',
)

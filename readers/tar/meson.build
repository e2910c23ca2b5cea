library_sources += files(
  'framing.c',
  'header.c',
  'tar.c',
  'writer.c',
)

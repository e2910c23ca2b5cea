library_sources += files(
  'detect.c',
  'format_list.c',
  'sources.c',
  'writer.c',
)

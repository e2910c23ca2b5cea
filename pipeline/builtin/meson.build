library_sources += files(
  'format_list.c',
  'lookup.c',
  'media_list.c',
  'parser_list.c',
)

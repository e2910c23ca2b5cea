library_sources += files(
  'format_list.c',
  'parser_list.c',
)

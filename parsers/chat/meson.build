library_sources += files(
  'builtin.c',
  'chat.c',
  'choice.c',
  'jinja.c',
  'json_row.c',
  'messages.c',
  'render.c',
  'table_row.c',
  'tally.c',
  'template.c',
)

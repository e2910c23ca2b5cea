cli_sources += files(
  'arguments.c',
  'feed.c',
)

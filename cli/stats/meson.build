cli_deps += dependency('libxxhash')

cli_sources += files(
  'column.c',
  'frequent.c',
  'output.c',
  'survey.c',
)

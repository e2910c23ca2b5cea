cli_sources = []
cli_deps = [cc.find_library('m')]

cli_sources += files(
  'main.c',
)

subdir('commands')
subdir('common')
subdir('output')
subdir('stats')
subdir('suggest')

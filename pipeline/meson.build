library_sources += files(
  'assemble.c',
  'catalog.c',
  'loop_length.c',
  'picture.c',
  'pipeline.c',
  'reader.c',
  'released_names.c',
  'statistics.c',
  'token_text.c',
)

subdir('builtin')
subdir('cache')
subdir('chain')
subdir('engine')
subdir('lookup')
subdir('mix')
subdir('open')
subdir('options')
subdir('plan')
subdir('ranks')
subdir('slices')
subdir('state')
subdir('tools')

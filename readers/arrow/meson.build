library_sources += files(
  'arrays.c',
  'block.c',
  'choice.c',
  'columns.c',
  'gather.c',
  'source.c',
)
subdir('ipc')

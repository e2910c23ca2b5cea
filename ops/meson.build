library_sources += files(
  'list.c',
)

subdir('common')
subdir('control')
subdir('io')
subdir('layers')
subdir('math')
subdir('nn')
subdir('reader')
subdir('tensor')

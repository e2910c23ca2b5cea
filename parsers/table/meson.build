library_sources += files(
  'criteo.c',
  'libsvm.c',
  'multislot.c',
)

subdir('columns')
subdir('csv')

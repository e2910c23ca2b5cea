library_sources += files(
  'class_id.c',
  'criteo.c',
  'libsvm.c',
  'multislot.c',
)

subdir('csv')

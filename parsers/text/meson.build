library_deps += dependency('libxxhash')
library_sources += files(
  'class_id.c',
  'criteo.c',
  'feature.c',
  'hash.c',
  'libsvm.c',
  'multislot.c',
  'names.c',
  'numbers.c',
  'scan.c',
  'scan_vbmi.c',
  'sequence.c',
  'tokenize.c',
)

library_deps += dependency('libxxhash')
library_sources += files(
  'class_id.c',
  'criteo.c',
  'feature.c',
  'hash.c',
  'json.c',
  'json_tape.c',
  'libsvm.c',
  'multislot.c',
  'names.c',
  'numbers.c',
  'scan.c',
  'scan_vbmi.c',
  'sequence.c',
  'tf_example.c',
  'tokenize.c',
)

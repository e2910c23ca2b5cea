library_deps += dependency('libxxhash')

library_sources += files(
  'hash.c',
  'names.c',
  'numbers.c',
  'scan.c',
  'sequence.c',
  'tokenize.c',
)

subdir('arm')
subdir('x86')

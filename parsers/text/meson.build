library_deps += dependency('libxxhash')
library_deps += dependency('libpcre2-8')

library_sources += files(
  'decode_text.c',
  'hash.c',
  'names.c',
  'numbers.c',
  'scan.c',
  'sequence.c',
  'table_text.c',
  'tokenize.c',
  'word_tokenizer.c',
)

subdir('arm')
subdir('x86')

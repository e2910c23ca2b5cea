xxhash = dependency('libxxhash')
library_deps += [dependency('libjpeg'), xxhash]
if cc.has_function(
  'XXH3_64bits_dispatch',
  prefix: '#include <xxh_x86dispatch.h>',
  dependencies: xxhash,
)
  library_args += '-DHR_XXH_DISPATCH'
endif

library_sources += files(
  'baseline.c',
  'frame.c',
  'huffman.c',
  'index_file.c',
  'jpeg.c',
  'kernels.c',
  'libjpeg.c',
  'scan.c',
  'skipper.c',
  'store.c',
  'strips.c',
  'window.c',
)

subdir('x86')

xxhash = dependency('libxxhash')
library_deps += xxhash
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
  'kernels.c',
  'kernels_avx2.c',
  'kernels_avx512.c',
  'kernels_vbmi.c',
  'scan.c',
  'skipper.c',
  'store.c',
  'strips.c',
  'window.c',
)

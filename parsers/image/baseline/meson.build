library_deps += dependency('libxxhash')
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

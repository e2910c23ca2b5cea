library_sources += files(
  'huffman_avx2.c',
  'kernels_avx2.c',
  'kernels_avx512.c',
  'kernels_vbmi.c',
)

library_sources += files(
  'kernels_avx2.c',
  'kernels_avx512.c',
  'sweep_avx512.c',
)

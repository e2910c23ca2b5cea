library_sources += files(
  'kernels_avx2.c',
  'kernels_avx512.c',
  'resample_avx2.c',
  'slant_avx2.c',
  'sweep_avx512.c',
)

library_sources += files('kernels_avx2.c')

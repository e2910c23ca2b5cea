library_sources += files('hsv_avx2.c')

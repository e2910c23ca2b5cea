library_sources += files('pick_avx2.c')

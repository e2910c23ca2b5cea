library_sources += files('unfilter_avx2.c')

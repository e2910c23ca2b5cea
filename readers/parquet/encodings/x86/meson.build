library_sources += files('unpack_avx2.c')

library_sources += files('scan_avx2.c')

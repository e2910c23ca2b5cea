library_sources += files('kernels_neon.c')

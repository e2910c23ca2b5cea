library_sources += files('hsv_neon.c')

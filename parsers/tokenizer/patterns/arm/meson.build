library_sources += files('scan_neon.c')

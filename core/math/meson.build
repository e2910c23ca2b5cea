library_sources += files('elementary.c')

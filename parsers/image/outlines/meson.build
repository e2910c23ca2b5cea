library_sources += files('outlines.c')

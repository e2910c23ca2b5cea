library_sources += files('tables.c', 'unicode.c')

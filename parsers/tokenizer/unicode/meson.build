library_sources += files('graphemes.c', 'segment.c', 'tables.c', 'unicode.c')

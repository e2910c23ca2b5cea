library_sources += files('graphemes.c', 'segment.c', 'stops.c', 'tables.c', 'unicode.c')

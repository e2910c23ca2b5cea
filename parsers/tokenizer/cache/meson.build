library_sources += files('word_cache.c')

library_sources += files('classes.c', 'code_set.c', 'matcher.c', 'translate.c')

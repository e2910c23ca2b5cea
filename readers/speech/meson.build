library_sources += files('librispeech.c', 'transcript.c')

library_sources += files(
  'score.c',
  'unigram.c',
  'word_level.c',
  'word_piece.c',
)

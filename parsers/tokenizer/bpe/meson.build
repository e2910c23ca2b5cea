library_sources += files(
  'alphabet.c',
  'bpe.c',
  'merges.c',
  'merging.c',
  'word_starts.c',
)

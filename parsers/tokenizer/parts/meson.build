library_sources += files(
  'config.c',
  'pair_search.c',
  'trie.c',
  'utf8_check.c',
  'vocabulary.c',
)

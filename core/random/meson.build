library_sources += files(
  'permutation.c',
)

library_sources += files(
  'mixer.c',
  'supply.c',
)

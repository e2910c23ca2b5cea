library_sources += files(
  'byte_level.c',
  'byte_sets.c',
  'classes.c',
  'fixed_length.c',
  'list.c',
  'metaspace.c',
  'split.c',
  'splitting.c',
)

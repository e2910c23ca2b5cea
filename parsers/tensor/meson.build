library_sources += files(
  'cast.c',
  'convert.c',
  'duplicate.c',
  'filter.c',
  'learn.c',
  'lod_tensors.c',
  'log1p.c',
  'one_hot.c',
  'pad_sequence.c',
  'reshape.c',
  'select.c',
  'truncate.c',
)

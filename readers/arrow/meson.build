library_sources += files(
  'arrays.c',
  'block.c',
  'c_arrays.c',
  'choice.c',
  'columns.c',
  'dataset.c',
  'dataset_fields.c',
  'gather.c',
  'metadata.c',
  'partitions.c',
  'source.c',
  'unify.c',
  'widen.c',
)
subdir('ipc')

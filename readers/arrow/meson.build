library_sources += files(
  'arrays.c',
  'block.c',
  'c_arrays.c',
  'choice.c',
  'columns.c',
  'dataset.c',
  'dataset_fields.c',
  'gather.c',
  'held.c',
  'metadata.c',
  'partitions.c',
  'scratch.c',
  'source.c',
  'unify.c',
  'widen.c',
)
subdir('ipc')

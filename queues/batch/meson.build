library_sources += files(
  'batcher.c',
  'bucketing.c',
  'host_batch.c',
  'packing.c',
  'rows.c',
)

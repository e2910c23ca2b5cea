library_sources += files(
  'batcher.c',
  'bucketing.c',
  'collate.c',
  'draft.c',
  'host_batch.c',
  'packing.c',
  'rows.c',
  'run.c',
)

library_sources += files(
  'batcher.c',
  'bin_packing.c',
  'bucketing.c',
  'collate.c',
  'draft.c',
  'fitting.c',
  'host_batch.c',
  'joined_batches.c',
  'packed_rows.c',
  'packing.c',
  'rows.c',
  'run.c',
)

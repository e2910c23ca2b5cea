library_sources += files(
  'block_loader.c',
  'lanes.c',
  'mixture.c',
  'order.c',
  'pass_loads.c',
  'passes.c',
  'selection.c',
  'shared_streams.c',
  'slabs.c',
  'stream_sets.c',
  'subset.c',
  'turn_loads.c',
)

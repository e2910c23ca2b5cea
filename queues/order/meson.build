library_sources += files(
  'block_loader.c',
  'lanes.c',
  'mixture.c',
  'order.c',
  'passes.c',
  'selection.c',
  'slabs.c',
  'subset.c',
)

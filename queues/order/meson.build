library_sources += files(
  'block_loader.c',
  'mixture.c',
  'order.c',
  'selection.c',
  'slabs.c',
  'subset.c',
)

library_sources += files(
  'block_loader.c',
  'mixture.c',
  'order.c',
  'slabs.c',
)

library_sources += files(
  'length.c',
  'packing.c',
  'plan.c',
  'sharding.c',
  'stratify.c',
  'virtual_ranks.c',
  'weights.c',
  'whole_order.c',
)

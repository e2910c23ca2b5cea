library_sources += files(
  'length.c',
  'plan.c',
  'sharding.c',
  'weights.c',
  'whole_order.c',
)

library_sources += files(
  'plan.c',
  'sharding.c',
  'weights.c',
  'whole_order.c',
)

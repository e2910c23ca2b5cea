library_sources += files(
  'length.c',
  'plan.c',
  'sharding.c',
  'stratify.c',
  'weights.c',
  'whole_order.c',
)

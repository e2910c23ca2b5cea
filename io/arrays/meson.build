library_sources += files(
  'array_header.c',
  'array_order.c',
)

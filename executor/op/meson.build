library_sources += files(
  'attributes.c',
  'feeds.c',
  'inference.c',
  'op.c',
  'role.c',
)

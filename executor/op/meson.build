library_sources += files(
  'attributes.c',
  'inference.c',
  'op.c',
  'role.c',
)

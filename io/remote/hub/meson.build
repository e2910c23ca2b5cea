library_sources += files(
  'cache.c',
  'name.c',
  'route.c',
  'settings.c',
  'tree.c',
)

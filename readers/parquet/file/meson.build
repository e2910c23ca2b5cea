library_deps += dependency('libbrotlidec')

library_sources += files(
  'chunk.c',
  'codecs.c',
  'cursor.c',
  'dictionary.c',
  'elements.c',
  'footer.c',
  'items.c',
  'lists.c',
  'numbers.c',
  'page.c',
  'places.c',
  'schema.c',
  'thrift.c',
)

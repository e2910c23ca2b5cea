subdir('encodings')
subdir('file')
library_sources += files(
  'blocks.c',
  'bookmarks.c',
  'decoder.c',
  'dictionaries.c',
  'field_reader.c',
  'interleave.c',
  'media.c',
  'piece_memory.c',
  'source.c',
  'table.c',
  'tile.c',
  'tile_cache.c',
  'views.c',
)

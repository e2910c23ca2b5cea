subdir('encodings')
subdir('file')
library_sources += files(
  'blocks.c',
  'decoder.c',
  'field_reader.c',
  'interleave.c',
  'media.c',
  'source.c',
  'table.c',
  'tile.c',
  'tile_cache.c',
  'tile_memory.c',
  'views.c',
)

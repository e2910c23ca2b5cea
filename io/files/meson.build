library_sources += files(
  'cache_folder.c',
  'file.c',
  'filesystem.c',
  'output.c',
  'paths.c',
  'url.c',
)

library_sources += files(
  'cache_folder.c',
  'changes.c',
  'expect.c',
  'file.c',
  'filesystem.c',
  'glob.c',
  'litter.c',
  'local.c',
  'output.c',
  'paths.c',
  'rights.c',
  'url.c',
)

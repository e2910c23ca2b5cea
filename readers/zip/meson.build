library_sources += files(
  'directory.c',
  'member.c',
  'npz.c',
  'zip.c',
)

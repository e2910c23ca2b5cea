library_sources += files(
  'framing.c',
  'header.c',
  'ignore.c',
  'listing.c',
  'members.c',
  'random_access.c',
  'sparse.c',
  'survey.c',
  'tar.c',
  'walk.c',
  'writer.c',
)

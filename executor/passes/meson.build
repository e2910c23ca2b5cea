library_sources += files(
  'backward.c',
  'backward_loss.c',
  'builder.c',
  'dump.c',
  'prune.c',
)

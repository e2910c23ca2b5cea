library_sources += files(
  'axes.c',
  'pad_image.c',
  'patchify.c',
  'resize_to_bucket.c',
  'to_fractions.c',
)

library_sources += files(
  'aspect.c',
  'axes.c',
  'image_padder.c',
  'pad_image.c',
  'patchify.c',
  'resize_to_bucket.c',
)

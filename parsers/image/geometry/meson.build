library_sources += files(
  'center_crop.c',
  'random_crop.c',
  'random_flip.c',
  'random_resized_crop.c',
  'resize.c',
  'sizes.c',
)

library_sources += files(
  'center_crop.c',
  'letterbox.c',
  'random_affine.c',
  'random_crop.c',
  'random_flip.c',
  'random_resize.c',
  'random_resized_crop.c',
  'random_rot90.c',
  'random_size_crop.c',
  'resize.c',
  'sizes.c',
)

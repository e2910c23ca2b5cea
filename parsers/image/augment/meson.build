library_sources += files(
  'color_jitter.c',
  'color_ops.c',
  'gaussian_blur.c',
  'grayscale.c',
  'mixup.c',
  'policies.c',
  'random_erasing.c',
  'spatial.c',
)

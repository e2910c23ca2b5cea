library_sources += files(
  'color_jitter.c',
  'color_ops.c',
  'gaussian_blur.c',
  'grayscale.c',
  'hsv.c',
  'hsv_jitter.c',
  'mixup.c',
  'random_erasing.c',
  'solarize.c',
  'spatial.c',
)

subdir('arm')
subdir('policies')
subdir('x86')

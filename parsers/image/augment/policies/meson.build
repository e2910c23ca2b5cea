library_sources += files(
  'auto_augment.c',
  'box_blur.c',
  'operations.c',
  'rand_augment.c',
  'timm.c',
  'torchvision.c',
)

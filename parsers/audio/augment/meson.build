library_sources += files(
  'random_gain.c',
  'spec_augment.c',
  'speed_perturb.c',
)

library_sources += files(
  'cifar.c',
  'megatron.c',
  'mmap.c',
  'tokens.c',
)

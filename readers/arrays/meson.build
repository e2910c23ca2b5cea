library_sources += files(
  'cifar.c',
  'megatron.c',
  'mmap.c',
  'token_header.c',
  'token_writer.c',
  'tokens.c',
)

library_sources += files(
  'nested.c',
  'parallel_do.c',
  'parallel_do_grad.c',
  'while.c',
  'while_grad.c',
)

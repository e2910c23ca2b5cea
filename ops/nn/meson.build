library_sources += files(
  'batch_norm.c',
  'conv2d.c',
  'cross_entropy.c',
  'logistic_loss.c',
  'lookup_table.c',
  'optimizer.c',
  'pool2d.c',
  'sequence.c',
  'window.c',
)

test_support += files('../support/numbered.c')
test_programs += {
  'queues': files(
    'batch/test_drafts.c',
    'batch/test_grouping.c',
    'order/test_mixture.c',
    'order/test_order.c',
    'test_blocking_queue.c',
  ),
}
subdir('device')

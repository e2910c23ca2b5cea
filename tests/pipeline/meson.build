test_programs += {
  'pipeline': files(
    'numbered.c',
    'test_cache.c',
    'test_cluster.c',
    'test_faults.c',
    'test_grouping.c',
    'test_lifetime.c',
    'test_mixing.c',
    'test_model.c',
    'test_options.c',
    'test_order.c',
    'test_read_ahead.c',
    'test_state.c',
    'test_waiting.c',
  ),
}

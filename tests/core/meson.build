test_programs += {
  'core': files(
    'base/test_budget.c',
    'base/test_cpu.c',
    'base/test_number.c',
    'options/test_options.c',
    'random/test_random.c',
    'step/test_flat.c',
    'tensor/test_tensor.c',
    'threads/test_pool.c',
  ),
}

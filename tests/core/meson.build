test_programs += {
  'core': files('test_options.c', 'test_pool.c', 'test_random.c', 'test_tensor.c'),
}

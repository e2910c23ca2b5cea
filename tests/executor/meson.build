test_programs += {
  'executor': files(
    'session.c',
    'test_cache.c',
    'test_checkpoints.c',
    'test_control.c',
    'test_devices.c',
    'test_failures.c',
    'test_golden.c',
    'test_gradients.c',
    'test_programs.c',
    'test_queues.c',
    'test_readers.c',
    'test_rights.c',
  ),
}
executable('mpi_ranks', 'mpi_ranks.c', dependencies: headrace_dep, include_directories: internal_include)

test_programs += {
  'executor': files(
    'session.c',
    'test_cache.c',
    'test_devices.c',
    'test_failures.c',
    'test_golden.c',
    'test_programs.c',
  ),
}
executable('mpi_ranks', 'mpi_ranks.c', dependencies: headrace_dep, include_directories: internal_include)

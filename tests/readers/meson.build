test_programs += {
  'readers': files(
    'reading.c',
    'test_arrays.c',
    'test_containers.c',
    'test_faults.c',
    'test_files.c',
    'test_index.c',
    'test_large.c',
    'test_recordio.c',
    'test_text.c',
  ),
}
subdir('arrow')

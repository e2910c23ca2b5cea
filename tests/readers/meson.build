test_programs += {
  'readers': files(
    'reading.c',
    'test_arrays.c',
    'test_files.c',
    'test_recordio.c',
    'test_text.c',
  ),
}

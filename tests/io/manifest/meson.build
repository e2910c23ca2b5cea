test_programs += {
  'manifest': files(
    '../remote/server.c',
    'test_named_files.c',
    'test_named_objects.c',
    'test_named_path.c',
  ),
}

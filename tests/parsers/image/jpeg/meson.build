test_programs += {
  'jpeg': files(
    '../photos.c',
    'comparing.c',
    'test_decoder.c',
    'test_index.c',
    'test_progressive.c',
    'windows.c',
  ),
}

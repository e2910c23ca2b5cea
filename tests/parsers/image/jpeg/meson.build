test_programs += {
  'jpeg': files('../photos.c', 'test_decoder.c', 'test_index.c', 'windows.c'),
}

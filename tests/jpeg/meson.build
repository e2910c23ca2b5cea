test_programs += {
  'jpeg': files('../image/photos.c', 'test_decoder.c', 'test_index.c', 'windows.c'),
}

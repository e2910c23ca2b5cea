test_programs += {
  'jpeg': files('../image/photos.c', 'test_decoder.c', 'windows.c'),
}

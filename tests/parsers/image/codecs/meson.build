test_programs += {
  'codecs': files(
    '../photos.c',
    '../png/test_png.c',
    'png_files.c',
    'stored_files.c',
    'test_stored.c',
    'test_verdicts.c',
    'test_webp.c',
    'webp_files.c',
    'windows.c',
  ),
}

test_programs += {
  'codecs': files(
    '../photos.c',
    '../png/files.c',
    '../png/test_png.c',
    'test_verdicts.c',
    'test_webp.c',
    'webp_files.c',
    'windows.c',
  ),
}

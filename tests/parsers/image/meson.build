test_programs += {
  'image': files(
    '../../../pipeline/builtin/parser_list.c',
    'chain.c',
    'photos.c',
    'test_bad_images.c',
    'test_fusing.c',
    'test_golden.c',
    'test_jpeg.c',
    'test_mixing.c',
  ),
}
subdir('jpeg')

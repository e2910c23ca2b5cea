test_programs += {
  'image': files(
    '../../../pipeline/builtin/parser_list.c',
    'augment/test_colors.c',
    'augment/test_mixup.c',
    'chain.c',
    'codecs/test_bad_images.c',
    'geometry/test_pictures.c',
    'jpeg/test_jpeg.c',
    'photos.c',
    'targets/test_targets.c',
    'test_fusing.c',
    'test_golden.c',
    'test_transform.c',
  ),
}
subdir('codecs')
subdir('jpeg')

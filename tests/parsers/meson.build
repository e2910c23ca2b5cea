test_programs += {
  'parsers': files('test_convert.c', 'test_damage.c', 'test_numbers.c', 'test_scan.c'),
}
subdir('image')

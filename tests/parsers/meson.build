test_programs += {
  'parsers': files(
    'table/columns/test_columns.c',
    'tensor/test_convert.c',
    'test_damage.c',
    'text/test_numbers.c',
    'text/test_scan.c',
  ),
}
subdir('image')

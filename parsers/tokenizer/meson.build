subdir('parts')

subdir('file')

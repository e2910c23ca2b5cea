subdir('encodings')
subdir('file')

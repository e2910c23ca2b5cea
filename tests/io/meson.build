test_programs += {'io': files('test_paths.c', 'test_streams.c')}
subdir('remote')

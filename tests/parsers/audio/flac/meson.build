# An oracle for the tests' own writer.
test_deps += dependency('flac')
test_programs += {'flac': files('test_flac.c', 'writer.c')}

test_depends += example_plugins
test_programs += {'plugins': files('test_examples.c', 'test_parsers.c', 'test_readers.c')}

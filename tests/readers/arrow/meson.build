test_programs += {'arrow': files('test_streams.c')}

test_programs += {'arrow': files('ipc_files.c', 'test_ipc.c', 'test_streams.c')}

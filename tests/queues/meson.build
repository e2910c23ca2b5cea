test_programs += {'queues': files('test_blocking_queue.c')}
subdir('device')

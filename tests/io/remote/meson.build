test_programs += {'remote': files('server.c', 'test_reading.c', 'test_requests.c')}

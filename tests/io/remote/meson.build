test_programs += {
  'remote': files(
    'allocations.c',
    'server.c',
    'test_credentials.c',
    'test_hub.c',
    'test_reading.c',
    'test_requests.c',
  ),
}

test_programs += {
  'ops': files(
    '../executor/session.c',
    'reader/test_checkpoints.c',
    'reader/test_queues.c',
    'reader/test_readers.c',
    'reader/test_rights.c',
    'reader/test_stopping.c',
    'test_control.c',
    'test_gradients.c',
    'test_signatures.c',
  ),
}

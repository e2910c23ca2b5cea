library_sources += files(
  'blocking_queue.c',
)

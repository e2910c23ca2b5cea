library_sources += files(
  'blocking_queue.c',
)

subdir('batch')
subdir('device')
subdir('mix')
subdir('order')

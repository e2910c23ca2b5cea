library_sources += files(
  'batcher.c',
  'blocking_queue.c',
  'bucketing.c',
  'device_batch.c',
  'double_buffer.c',
  'download.c',
  'loader.c',
  'mix.c',
  'order.c',
  'packing.c',
  'read_ahead.c',
  'rows.c',
  'slabs.c',
  'tray.c',
  'uploader.c',
)
if have_cuda
  library_sources += cuda_image.process('expand.cu')
endif

library_sources += files(
  'device_batch.c',
  'double_buffer.c',
  'download.c',
  'uploader.c',
)

if have_cuda
  library_sources += cuda_image.process('expand.cu')
endif

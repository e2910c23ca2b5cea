library_sources += files(
  'activation.c',
  'device.c',
  'elementwise.c',
  'matmul.c',
  'reduce.c',
  'softmax.c',
  'top_k.c',
)

if have_cuda
  library_sources += cuda_image.process('device_kernels.cu')
endif

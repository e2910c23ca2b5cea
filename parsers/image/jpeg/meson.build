library_deps += dependency('libjpeg')

library_sources += files(
  'baseline.c',
  'frame.c',
  'huffman.c',
  'jpeg.c',
  'kernels.c',
  'libjpeg.c',
  'scan.c',
  'seeking.c',
  'skipper.c',
  'strips.c',
  'window.c',
)

subdir('arm')
subdir('x86')

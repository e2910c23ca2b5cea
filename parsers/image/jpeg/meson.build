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
  'segments.c',
  'skipper.c',
  'strips.c',
  'window.c',
)

subdir('arm')
subdir('progressive')
subdir('x86')

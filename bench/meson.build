libdeflate = dependency('libdeflate', required: false)
if libdeflate.found()
  executable('bare_records', 'bare_records.c', dependencies: libdeflate, include_directories: public_include)
endif

libyuv = cc.find_library('yuv', has_headers: 'libyuv/scale_argb.h', required: false)
if libyuv.found()
  executable(
    'turbo_loop',
    'turbo_loop.c',
    dependencies: [dependency('libjpeg'), libyuv, cc.find_library('m')],
    include_directories: public_include,
  )
endif

# See tests/support/test_device.c.
test_device_link_args = ['-Wl,--wrap=hr_device_get']
executable(
  'overlap',
  ['overlap.c', '../tests/support/test_device.c'],
  have_cuda ? cuda_image.process('../tests/queues/device/probe.cu') : [],
  link_args: test_device_link_args,
  dependencies: internal_dep,
  build_by_default: false,
)

executable('jpeg_windows', 'jpeg_windows.c', dependencies: internal_dep, build_by_default: false)

executable(
  'builtin_digits',
  'builtin_digits.c',
  objects: headrace_program.extract_all_objects(recursive: false),
  dependencies: [internal_dep, cli_deps],
)

foreach name : ['resume', 'resume_ranks', 'snappy_pages', 'soak']
  executable(name, name + '.c', dependencies: internal_dep, build_by_default: false)
endforeach

executable('steps', 'steps.c', dependencies: internal_dep)
executable('read_op', 'read_op.c', dependencies: headrace_dep)

minizip = dependency('minizip', required: false)
if minizip.found()
  executable('zip_members', 'zip_members.c', dependencies: [internal_dep, minizip], build_by_default: false)
endif

libflac = dependency('flac', required: false)
if libflac.found()
  executable('flac_files', 'flac_files.c', dependencies: [internal_dep, libflac], build_by_default: false)
endif

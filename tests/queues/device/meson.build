test_support += files('../../support/test_device.c')

scenarios = [files('patterns.c', 'scenarios.c')]
device_tests = files('test_double_buffer.c', 'test_export.c', 'test_reader.c')
if have_cuda
  scenarios += cuda_image.process('probe.cu')
  device_tests += files('test_mock_cuda.c')
  cublas_major = cc.get_define('CUBLAS_VER_MAJOR', prefix: '#include <cublas_v2.h>', args: cuda_args)
  foreach name, version : {'cuda': '1', 'cublas': cublas_major}
    test_depends += shared_library(
      name,
      'mock_@0@.c'.format(name),
      soversion: version,
      c_args: cuda_args,
      dependencies: cc.find_library('m'),
      include_directories: internal_include,
    )
  endforeach
endif

test_depends += executable(
  'without_wait',
  ['without_wait.c', '../../support/test_device.c', scenarios],
  link_args: test_device_link_args,
  dependencies: internal_dep,
  build_by_default: false,
)
test_programs += {'device': [device_tests, scenarios]}

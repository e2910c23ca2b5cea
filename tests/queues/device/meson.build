test_support += files('../../support/test_device.c')

scenarios = [files('patterns.c', 'scenarios.c')]
device_tests = files('test_double_buffer.c', 'test_export.c', 'test_reader.c')
if have_cuda
  scenarios += cuda_image.process('probe.cu')
  device_tests += files('test_mock_cuda.c')
  mock = {
    'c_args': cuda_args,
    'dependencies': cc.find_library('m'),
    'include_directories': internal_include,
  }
  driver = shared_library('cuda', 'mock_cuda.c', 'mock_streams.c', soversion: '1', kwargs: mock)
  # This is the version of a PyTorch for CUDA 12, whichever toolkit builds the library.
  blas = shared_library('cublas', 'mock_cublas.c', soversion: '12', kwargs: mock)
  # Meson would put a library that a test depends on into its search path, ahead of a real driver.
  test_depends += custom_target(
    output: 'mocks.built',
    command: ['touch', '@OUTPUT@'],
    depends: [driver, blas],
  )
endif

test_depends += executable(
  'without_wait',
  ['without_wait.c', '../../support/test_device.c', scenarios],
  link_args: test_device_link_args,
  dependencies: internal_dep,
  build_by_default: false,
)
test_programs += {'device': [device_tests, scenarios]}

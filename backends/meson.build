library_sources += files(
  'blas.c',
  'devices.c',
  'mpi.c',
)

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
if have_cuda
  # Only the toolkit's headers are used: its libraries are loaded at run time.
  toolkit_bin = import('fs').parent(
    run_command('readlink', '-f', nvcc.full_path(), check: true).stdout().strip(),
  )
  cuda_args = ['-DHR_CUDA', '-idirafter' + toolkit_bin / '..' / 'include']
  have_cuda = cc.has_header('cuda.h', args: cuda_args, required: get_option('cuda'))
endif

if not have_cuda and get_option('cuda').auto()
  warning('this build has no GPU support, since the CUDA Toolkit (nvcc and cuda.h) was not found')
endif

if have_cuda
  library_deps += declare_dependency(compile_args: cuda_args)
  library_sources += files('cublas.c', 'cuda_device.c', 'cuda_driver.c', 'cuda_uses.c')

  # See core/device/kernel.h.
  cuda_image = generator(
    find_program('embed_kernels.sh'),
    output: '@BASENAME@_image.c',
    depfile: '@BASENAME@_image.c.d',
    arguments: [toolkit_bin, meson.project_source_root(), '@INPUT@', '@OUTPUT@'],
  )
endif

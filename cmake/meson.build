# For find_package(headrace). A wheel fills in the same templates with its own layout.
cmake_config = files('headraceConfig.cmake.in')
cmake_dir = get_option('prefix') / get_option('libdir') / 'cmake' / 'headrace'
configure_file(
  input: cmake_config,
  output: '@BASENAME@',
  configuration: {
    'cmake_dir': cmake_dir,
    'include_dir': get_option('prefix') / get_option('includedir'),
    'library': get_option('prefix') / get_option('libdir') / 'libheadrace.so',
  },
  install_dir: cmake_dir,
)

cmake_version = {
  'input': files('headraceConfigVersion.cmake.in'),
  'output': '@BASENAME@',
  'configuration': {'version': meson.project_version()},
}
configure_file(kwargs: cmake_version, install_dir: cmake_dir)

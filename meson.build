project(
  'headrace',
  'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=0.63',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  # Fused multiply-add would change the last bit of results from one CPU to the next.
  '-ffp-contract=off',
  '-fno-math-errno',
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wvla',
  language: 'c',
)

# See core/base/invariant.h.
if get_option('b_sanitize') != 'none'
  add_project_arguments('-DHR_CHECKS_INVARIANTS', language: 'c')
endif

public_include = include_directories('include')
internal_include = include_directories('.', 'include')

if get_option('neon_checks')
  subdir('tests/arm')
  subdir_done()
endif

# Each folder adds to these.
library_sources = []
library_deps = [dependency('threads'), cc.find_library('m'), dependency('dl')]
library_args = ['-DHR_VERSION="@0@"'.format(meson.project_version())]
# What is loaded on first use and yet goes into a wheel, by its name in HR_BUNDLED.
bundled_deps = {}

if get_option('wheel')
  library_args += '-DHR_WHEEL'
endif

subdir('include/headrace')
subdir('core')
subdir('backends')
subdir('io')
subdir('readers')
subdir('parsers')
subdir('queues')
subdir('plugins')
subdir('pipeline')
subdir('executor')
subdir('ops')

# Tests and kernel benchmarks link the objects directly, to reach what is not exported.
internal_library = static_library(
  'headrace-internal',
  library_sources,
  c_args: library_args,
  dependencies: library_deps,
  include_directories: internal_include,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
internal_dep = declare_dependency(
  link_with: internal_library,
  dependencies: library_deps,
  include_directories: internal_include,
)

libheadrace = library(
  'headrace',
  link_whole: internal_library,
  dependencies: library_deps,
  version: meson.project_version(),
  soversion: 0,
  install: true,
)
headrace_dep = declare_dependency(link_with: libheadrace, include_directories: public_include)

import('pkgconfig').generate(
  name: 'headrace',
  description: 'Files to batches of LoDTensors, for machine-learning training',
  libraries: ['-L${libdir}', '-lheadrace'],
)
subdir('cmake')

# Declared here, so that it is built as build/headrace.
subdir('cli')
headrace_program = executable(
  'headrace',
  cli_sources,
  dependencies: [headrace_dep, cli_deps],
  include_directories: internal_include,
  install: true,
  install_rpath: get_option('prefix') / get_option('libdir'),
)

subdir('python')
subdir('examples')
subdir('bench')
subdir('tests')

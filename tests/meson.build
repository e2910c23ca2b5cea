criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

# Each folder may add {'name': [sources]} to `test_programs`. Tests that load plugins or run
# programs add those to `test_depends`, and find them under HR_BUILD_DIR.
test_programs = {}
test_depends = []
test_deps = [criterion, internal_dep]
test_support = files('support/fixtures.c')

subdir('core')
subdir('io')
subdir('readers')
subdir('queues')
subdir('pipeline')
subdir('parsers')
subdir('plugins')
subdir('executor')
subdir('ops')
subdir('fuzz')

test_args = [
  '-DHR_BUILD_DIR="@0@"'.format(meson.project_build_root()),
  '-DHR_SOURCE_DIR="@0@"'.format(meson.project_source_root()),
]
if get_option('b_sanitize').contains('thread')
  test_args += '-DHR_TSAN'
endif
support_library = static_library(
  'support',
  test_support,
  c_args: test_args,
  dependencies: test_deps,
  build_by_default: false,
)
sanitizer_settings = static_library(
  'sanitizers',
  'support/sanitizers.c',
  meson.is_cross_build() ? 'support/emulator.c' : [],
  c_args: test_args,
  build_by_default: false,
)
executable(
  'canary',
  'support/canary.c',
  link_whole: sanitizer_settings,
  dependencies: test_deps,
  build_by_default: false,
)
foreach name, sources : test_programs
  test(
    name,
    executable(
      'test_' + name,
      sources,
      c_args: test_args,
      link_args: test_device_link_args,
      link_with: support_library,
      link_whole: sanitizer_settings,
      dependencies: test_deps,
      build_by_default: false,
    ),
    depends: test_depends,
    timeout: 900,
  )
endforeach

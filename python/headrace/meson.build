package_dir = python.get_install_dir(pure: false) / 'headrace'
# pyproject.toml installs only this tag.
in_wheel = {'install': is_wheel, 'install_dir': package_dir, 'install_tag': 'python-runtime'}

# A wheel cannot hold the links of a versioned library.
package_library = shared_library(
  'headrace',
  link_whole: internal_library,
  dependencies: library_deps,
  kwargs: in_wheel,
)
package_dep = declare_dependency(link_with: package_library, include_directories: public_include)

executable(
  'headrace',
  objects: headrace_program.extract_all_objects(recursive: false),
  dependencies: [package_dep, cli_deps],
  install_rpath: '$ORIGIN',
  kwargs: in_wheel,
)

native_module = shared_module(
  '_native',
  files(
    '../native/callback.c',
    '../native/capsule.c',
    '../native/columns.c',
    '../native/dlpack.c',
    '../native/executor.c',
    '../native/handle.c',
    '../native/module.c',
    '../native/program.c',
    '../native/reader.c',
    '../native/source.c',
    '../native/step.c',
    '../native/tensor.c',
  ),
  name_prefix: '',
  name_suffix: 'abi3.so',
  c_args: '-DPy_LIMITED_API=0x030B0000',
  dependencies: [
    package_dep,
    dependency('threads'),
    python_dep.partial_dependency(compile_args: true, includes: true).as_system(),
  ],
  gnu_symbol_visibility: 'hidden',
  install_rpath: '$ORIGIN',
  kwargs: in_wheel,
)

package_files = [
  '__init__.py',
  '__main__.py',
  '_callbacks.py',
  '_chat.py',
  '_chat_template.py',
  '_code_identity.py',
  '_columns.py',
  '_fields.py',
  '_gathering.py',
  '_lightning.py',
  '_native.pyi',
  '_opening.py',
  '_option_types.py',
  '_options.py',
  '_parquet.py',
  '_picture.py',
  '_program.py',
  '_ranks.py',
  '_reader.py',
  '_sampling.py',
  '_sources.py',
  '_stats.py',
  '_steps.py',
  '_texts.py',
  '_torch_gpu.py',
  '_torch_origins.py',
  '_warnings.py',
  'accelerate.py',
  'executor.py',
  'py.typed',
  'torch.py',
  'transformers.py',
]
if is_wheel
  install_data(package_files, install_dir: package_dir, install_tag: 'python-runtime')
  install_data(
    public_headers,
    install_dir: package_dir / 'include' / 'headrace',
    install_tag: 'python-runtime',
  )

  # See HR_BUNDLED in core/base/shared_library.h.
  empty = custom_target(output: 'empty.c', command: ['touch', '@OUTPUT@'])
  foreach name, bundled : bundled_deps
    shared_library(
      'headrace-' + name,
      empty,
      link_args: '-Wl,--no-as-needed',
      dependencies: bundled,
      kwargs: in_wheel,
    )
  endforeach

  # For C and C++ programs, the package's folder is the prefix.
  for_cmake = in_wheel + {'install_dir': package_dir / 'cmake'}
  configure_file(
    input: cmake_config,
    output: '@BASENAME@',
    configuration: {'cmake_dir': '/cmake', 'include_dir': '/include', 'library': '/libheadrace.so'},
    kwargs: for_cmake,
  )
  configure_file(kwargs: cmake_version + for_cmake)
  configure_file(
    input: '../headrace.pc.in',
    output: '@BASENAME@',
    configuration: {'version': meson.project_version()},
    kwargs: in_wheel + {'install_dir': package_dir / 'pkgconfig'},
  )
else
  links = {'include': meson.project_source_root() / 'include'}
  foreach name : package_files
    links += {name: meson.current_source_dir() / name}
  endforeach
  foreach name, path : links
    custom_target(output: name, command: ['ln', '-sfn', path, '@OUTPUT@'], build_by_default: true)
  endforeach
endif

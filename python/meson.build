# build/python/headrace is the package as a wheel has it, so PYTHONPATH=build/python runs it.
is_wheel = get_option('wheel')
python_wanted = is_wheel ? true : get_option('python').disable_auto_if(meson.is_cross_build())
python = import('python').find_installation(required: python_wanted)
if not python.found()
  subdir_done()
endif
python_dep = python.dependency(version: '>=3.11', required: python_wanted)
# Debian's Python is found also where its headers are not installed.
if python_dep.found() and cc.has_header('Python.h', dependencies: python_dep, required: python_wanted)
  subdir('headrace')
endif

protoc = find_program('protoc-c')
program_format = custom_target(
  'framework.pb-c',
  input: 'framework.proto',
  output: ['framework.pb-c.c', 'framework.pb-c.h'],
  command: [protoc, '--c_out=@OUTDIR@', '--proto_path=@CURRENT_SOURCE_DIR@', '@INPUT@'],
)
library_sources += program_format[0]
library_deps += [dependency('libprotobuf-c'), declare_dependency(sources: program_format[1])]

subdir('model')
subdir('op')
subdir('passes')
subdir('program')
subdir('run')
subdir('runtime')

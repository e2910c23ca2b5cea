protoc = find_program('protoc-c')
program_format = custom_target(
  'framework.pb-c',
  input: 'framework.proto',
  output: ['framework.pb-c.c', 'framework.pb-c.h'],
  command: [protoc, '--c_out=@OUTDIR@', '--proto_path=@CURRENT_SOURCE_DIR@', '@INPUT@'],
)
library_sources += program_format[0]
library_deps += [dependency('libprotobuf-c'), declare_dependency(sources: program_format[1])]
library_sources += files(
  'attributes.c',
  'backward.c',
  'backward_loss.c',
  'builder.c',
  'cast.c',
  'dump.c',
  'executor.c',
  'inference.c',
  'items.c',
  'memory_plan.c',
  'model.c',
  'name_map.c',
  'op.c',
  'parameters.c',
  'pieces.c',
  'plan.c',
  'prepare.c',
  'program.c',
  'program_edit.c',
  'program_file.c',
  'prune.c',
  'runtime.c',
  'scope.c',
  'step.c',
  'transform.c',
  'variable.c',
)

library_sources += files(
  'fields.c',
  'input.c',
  'inputs.c',
  'origin_step.c',
  'plan.c',
  'sample_source.c',
  'sample_stream.c',
)

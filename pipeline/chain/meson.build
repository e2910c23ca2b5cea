library_sources += files(
  'chain.c',
  'probe.c',
  'sample_runner.c',
)

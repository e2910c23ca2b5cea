library_sources += files(
  'chain.c',
  'file_fetcher.c',
  'file_fields.c',
  'flat_runner.c',
  'measuring.c',
  'partners.c',
  'probe.c',
  'sample_runner.c',
)

library_sources += files(
  'aws_config.c',
  'request.c',
  'sha256.c',
  'xml.c',
)

library_sources += files(
  'aws_config.c',
  'credential_process.c',
  'credentials.c',
  'ini.c',
  'refusal.c',
  'request.c',
  'sha256.c',
  'xml.c',
)

# Its headers alone: the library is loaded on first use.
library_deps += dependency('libcurl').partial_dependency(compile_args: true, includes: true)

library_sources += files(
  'attempt.c',
  'curl.c',
  'expand.c',
  'hub.c',
  'objects.c',
  'pieces.c',
  'reply.c',
  'transport.c',
  'trust.c',
)

subdir('hub')
subdir('s3')

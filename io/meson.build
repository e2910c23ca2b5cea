library_deps += [dependency('zlib'), dependency('libisal'), dependency('libzstd'), cc.find_library('snappy')]
# Its headers alone: the library is loaded on first use.
library_deps += dependency('libcurl').partial_dependency(compile_args: true, includes: true)
library_sources += files(
  'cache_folder.c',
  'checksum.c',
  'compressor.c',
  'file.c',
  'journal.c',
  'output.c',
  'paths.c',
  'record_index.c',
  'remote/attempt.c',
  'remote/aws_config.c',
  'remote/curl.c',
  'remote/expand.c',
  'remote/objects.c',
  'remote/pieces.c',
  'remote/reply.c',
  'remote/s3_request.c',
  'remote/sha256.c',
  'remote/transport.c',
  'remote/url.c',
  'remote/xml.c',
  'snappy.c',
  'stream.c',
  'trace.c',
  'utf8.c',
)

public_headers = files(
  'arrow.h',
  'catalog.h',
  'device.h',
  'error.h',
  'headrace.h',
  'index.h',
  'plugin.h',
  'reader.h',
  'registry.h',
  'tensor.h',
  'writer.h',
)
install_headers(public_headers, subdir: 'headrace')

public_headers = files(
  'arrow.h',
  'catalog.h',
  'device.h',
  'error.h',
  'executor.h',
  'headrace.h',
  'index.h',
  'layers.h',
  'picture.h',
  'plugin.h',
  'program.h',
  'properties.h',
  'reader.h',
  'registry.h',
  'tensor.h',
  'writer.h',
)
install_headers(public_headers, subdir: 'headrace')

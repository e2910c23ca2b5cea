library_sources += files(
  'trace.c',
)

subdir('files')
subdir('manifest')
subdir('remote')
subdir('store')
subdir('streams')
subdir('text')

library_sources += files(
  'trace.c',
)

subdir('arrays')
subdir('files')
subdir('manifest')
subdir('remote')
subdir('store')
subdir('streams')
subdir('text')

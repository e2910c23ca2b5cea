library_sources += files(
  'descriptors.c',
  'host.c',
  'parser_call.c',
  'parser_setup.c',
  'reader.c',
  'registry.c',
)

example_plugins = []
foreach name : ['digits', 'frames', 'ngrams']
  example_plugins += shared_module(
    name,
    'examples' / name + '.c',
    name_prefix: '',
    include_directories: public_include,
  )
endforeach

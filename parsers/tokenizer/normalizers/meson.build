library_sources += files(
  'bert.c',
  'characters.c',
  'forms.c',
  'list.c',
  'precompiled.c',
  'prepend.c',
  'replace.c',
  'strip.c',
)

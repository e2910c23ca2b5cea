library_sources += files(
  'canvas.c',
  'captions.c',
  'font.c',
  'images.c',
  'marks.c',
  'sheet.c',
  'spectrograms.c',
  'tags.c',
)

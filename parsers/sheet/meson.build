library_sources += files(
  'canvas.c',
  'font.c',
  'images.c',
  'marks.c',
  'sheet.c',
  'spectrograms.c',
  'tags.c',
  'titles.c',
)

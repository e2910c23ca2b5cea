# The audio tests write their files with it.
sndfile_dep = dependency('sndfile')
test_deps += sndfile_dep
test_programs += {
  'parsers': files(
    'audio/augment/test_augment.c',
    'audio/features/cases.c',
    'audio/features/test_features.c',
    'audio/files.c',
    'audio/test_decoding.c',
    'chat/test_chat.c',
    'faults.c',
    'sheet/test_sheet.c',
    'table/columns/test_columns.c',
    'tensor/test_convert.c',
    'test_damage.c',
    'text/test_numbers.c',
    'text/test_scan.c',
    'tokenizer/samples.c',
    'tokenizer/test_encoding.c',
    'tokenizer/test_long_words.c',
    'tokenizer/test_parts.c',
    'tokenizer/test_patterns.c',
    'tokenizer/test_text_parts.c',
    'tokenizer/test_word_cache.c',
  ),
}
subdir('image')
subdir('audio/flac')

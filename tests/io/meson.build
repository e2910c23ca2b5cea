test_programs += {
  'io': files(
    'files/test_file.c',
    'files/test_paths.c',
    'files/test_url.c',
    'store/test_journal.c',
    'store/test_record_index.c',
    'streams/test_streams.c',
    'text/test_delimited.c',
    'text/test_encoding.c',
    'text/test_json_escapes.c',
  ),
}
subdir('manifest')
subdir('remote')

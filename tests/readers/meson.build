test_programs += {
  'readers': files(
    '../parsers/faults.c',
    '../parsers/image/photos.c',
    'annotations/test_annotations.c',
    'arrays/test_arrays.c',
    'files/test_folders_and_lists.c',
    'files/test_layout_faults.c',
    'framed/test_containers.c',
    'index/test_record_index.c',
    'reading.c',
    'recordio/test_recordio.c',
    'speech/test_librispeech.c',
    'test_large.c',
    'test_reader_faults.c',
    'text/test_long_records.c',
    'text/test_text.c',
    'zip/test_archives.c',
    'zip/zip_files.c',
  ),
}
subdir('arrow')
subdir('parquet')

subdir('file')
test_programs += {'parquet': parquet_writer + files('test_source.c')}

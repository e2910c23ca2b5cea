parquet_writer = files('encoders.c', 'writer.c')
parquet_ranges = files('ranges.c')
test_programs += {
  'parquet_file': parquet_writer + parquet_ranges + files('test_chunks.c', 'test_encodings.c'),
}

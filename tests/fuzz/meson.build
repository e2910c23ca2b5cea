fuzz_targets = parquet_writer + parquet_ranges + files(
  '../parsers/image/photos.c',
  '../parsers/image/codecs/png_files.c',
  '../parsers/image/codecs/stored_files.c',
  '../parsers/image/codecs/webp_files.c',
  '../parsers/image/codecs/windows.c',
  '../parsers/image/jpeg/windows.c',
  '../readers/arrow/ipc_files.c',
  'annotations.c',
  'arrow.c',
  '../readers/zip/zip_files.c',
  'archives.c',
  '../parsers/audio/files.c',
  'audio.c',
  'chains.c',
  'chats.c',
  'columns.c',
  'containers.c',
  '../parsers/audio/flac/writer.c',
  'flac.c',
  'images.c',
  'job.c',
  'jpeg.c',
  'parquet.c',
  'png.c',
  'programs.c',
  'reading.c',
  'records.c',
  'remote.c',
  'speech.c',
  'stored.c',
  'targets.c',
  'text.c',
  '../parsers/tokenizer/samples.c',
  'tokenizers.c',
  'webp.c',
)
test_programs += {'fuzz': fuzz_targets + files('test_damaged_streams.c', 'test_replay.c')}

# It links only in the build that ./dev fuzz sets up. Other builds compile it, for lint.
fuzz_main = static_library(
  'fuzz-main',
  'arena.c',
  'main.c',
  'messages.c',
  dependencies: internal_dep,
  build_by_default: false,
)
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable(
    'fuzz',
    fuzz_targets,
    link_whole: fuzz_main,
    link_args: '-fsanitize=fuzzer',
    dependencies: [internal_dep, sndfile_dep],
    build_by_default: false,
  )
endif

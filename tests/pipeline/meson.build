test_programs += {
  'pipeline': files(
    'builtin/test_descriptors.c',
    'cache/test_sample_cache.c',
    'chain/columns.c',
    'chain/test_attributes.c',
    'chain/test_needed_fields.c',
    'engine/test_disk_prefetch.c',
    'engine/test_lifetime.c',
    'engine/test_waiting.c',
    'open/test_seek_stores.c',
    'options/test_reader_options.c',
    'plan/test_cluster.c',
    'test_model.c',
    'test_pipeline_faults.c',
    'test_state.c',
  ),
}

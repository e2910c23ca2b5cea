xxhash = dependency('libxxhash')
library_deps += xxhash
if cc.has_function(
  'XXH3_64bits_dispatch',
  prefix: '#include <xxh_x86dispatch.h>',
  dependencies: xxhash,
)
  library_args += '-DHR_XXH_DISPATCH'
endif

library_sources += files(
  'journal.c',
  'record_index.c',
  'seek_file.c',
  'seek_store.c',
)

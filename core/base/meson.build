library_deps += dependency('libxxhash')

library_sources += files(
  'alloc.c',
  'arena.c',
  'arena_copies.c',
  'budget.c',
  'buf.c',
  'cpu.c',
  'error.c',
  'number.c',
  'shared_library.c',
  'string_table.c',
  'suggest.c',
)

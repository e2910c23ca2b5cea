# Built alone, by ./dev neon. These programs take only the kernels' own sources, and the linker drops
# what those need of the rest, so no library for aarch64 is needed but the C library.
kernel_args = ['-DHR_VERSION=""', '-ffunction-sections', '-fdata-sections']
kernels_dep = declare_dependency(
  link_with: static_library(
    'kernels',
    '../../core/base/alloc.c',
    '../../core/base/arena.c',
    '../../core/base/arena_copies.c',
    '../../core/base/cpu.c',
    '../../core/base/number.c',
    '../../parsers/image/augment/arm/hsv_neon.c',
    '../../parsers/image/augment/hsv.c',
    '../../parsers/image/jpeg/arm/kernels_neon.c',
    '../../parsers/image/jpeg/frame.c',
    '../../parsers/image/jpeg/huffman.c',
    '../../parsers/image/jpeg/kernels.c',
    '../../parsers/image/render/arm/kernels_neon.c',
    '../../parsers/image/render/filter.c',
    '../../parsers/image/render/kernels.c',
    '../../parsers/image/render/slant.c',
    '../../parsers/tensor/convert.c',
    '../../parsers/text/arm/scan_neon.c',
    '../../parsers/text/numbers.c',
    '../../parsers/text/scan.c',
    '../../parsers/tokenizer/patterns/arm/scan_neon.c',
    '../../parsers/tokenizer/patterns/match.c',
    '../../parsers/tokenizer/patterns/pattern.c',
    '../../parsers/tokenizer/unicode/tables.c',
    '../../parsers/tokenizer/unicode/unicode.c',
    '../../readers/text/line_ends.c',
    c_args: kernel_args,
    include_directories: internal_include,
  ),
  link_args: ['-static', '-Wl,--gc-sections', '-lm'],
  include_directories: internal_include,
)

executable(
  'check',
  'check.c',
  'check_colors.c',
  'check_jpeg.c',
  'check_patterns.c',
  'check_render.c',
  'check_tensor.c',
  'check_text.c',
  dependencies: kernels_dep,
)
executable('count', 'count.c', dependencies: kernels_dep, build_by_default: false)

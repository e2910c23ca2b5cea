#include "core/base/arm/neon.h"
#include "parsers/tokenizer/patterns/window.h"

#if HR_ARM
HR_INLINE uint64_t within(const uint8x16_t bytes[4], uint8_t first, uint8_t last)
{
    uint8x16_t masks[4];
    for (int i = 0; i < 4; i++)
        masks[i] = first == last ? vceqq_u8(bytes[i], vdupq_n_u8(first))
                                 : vcleq_u8(bytes[i] - first, vdupq_n_u8(last - first));
    return hr_neon_bits(masks);
}

HR_INLINE hr_window read_window(const uint8_t *at)
{
    uint8x16_t bytes[4], lowered[4];
    for (int i = 0; i < 4; i++) {
        bytes[i] = vld1q_u8(at + 16 * i);
        lowered[i] = bytes[i] | 0x20;
    }
    uint64_t blanks = within(bytes, ' ', ' '), wide = within(bytes, 0x80, 0xFF);
    return (hr_window){
        .letters = within(lowered, 'a', 'z'),
        .capitals = within(bytes, 'A', 'Z'),
        .numbers = within(bytes, '0', '9'),
        .spaces = within(bytes, '\t', '\r') | blanks,
        .blanks = blanks,
        .line_ends = within(bytes, '\n', '\n') | within(bytes, '\r', '\r'),
        .apostrophes = within(bytes, '\'', '\''),
        .slashes = within(bytes, '/', '/'),
        .wide = wide,
        .continuing = wide ? within(bytes, 0x80, 0xBF) : 0,
    };
}

HR_INLINE void write_edges(uint32_t *edges, uint32_t base, uint64_t bits)
{
    do {
        for (int i = 0; i < 8; i++, bits &= bits - 1) *edges++ = base + hr_lowest_bit(bits);
    } while (bits);
}

size_t hr_pattern_scan_neon(const hr_pattern *pattern, hr_bytes text, uint32_t *edges,
                            size_t wanted)
{
    return hr_scan_windows(read_window, write_edges, pattern, text, edges, wanted);
}
#endif

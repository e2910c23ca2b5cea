#include "parsers/image/jpeg/progressive/codes.h"

#include "core/base/error.h"

/* `bits` start with a code of that length. */
static inline hr_code describe(const hr_codes *codes, uint32_t bits, int length)
{
    const hr_huffman *huffman = &codes->huffman;
    uint32_t code = bits >> (32 - length);
    int meaning = huffman->meanings[(int)code + huffman->to_rank[length]];
    int value_bits = meaning & 15, zeros = meaning >> 4;
    if (value_bits > codes->most_value_bits) return (hr_code){1, HR_INVALID_CODE, 0};
    /* It ends 2^zeros blocks, and as many more as the next `zeros` bits say. */
    if (huffman->is_ac && !value_bits && zeros != 15)
        return (hr_code){(uint8_t)(length + zeros), HR_END_OF_BAND,
                         (uint16_t)((code - 1) << zeros)};
    /* A value whose first bit is 0 is negative. */
    uint32_t below_zero = bits << length >> 31 ? 0 : (1u << value_bits) - 1;
    return (hr_code){(uint8_t)(length + value_bits), (uint8_t)zeros,
                     (uint16_t)((code << value_bits) + below_zero)};
}

static inline void fill(hr_codes *codes, size_t first, size_t count, hr_code code)
{
    for (size_t at = first; at < first + count; at += 8) {
        memset(codes->bits + at, code.bits, 8);
        memset(codes->zeros + at, code.zeros, 8);
        for (size_t i = 0; i < 8; i++) codes->excess[at + i] = code.excess;
    }
}

bool hr_codes_init(hr_codes *codes, bool is_ac, const uint8_t *definition, int most_value_bits)
{
    if (!hr_huffman_init(&codes->huffman, is_ac, definition)) return false;
    codes->most_value_bits = most_value_bits;
    uint32_t bits = 0;
    size_t next = 0;
    for (int length = 1; length < HR_CODE_QUICK_BITS; length++) {
        /* Each code comes twice: before a 0, and before a 1. */
        size_t count = 1 << (HR_CODE_QUICK_BITS - length - 1);
        for (; bits < codes->huffman.limit[length]; bits += 1 << (15 - length), next += count)
            fill(codes, next, count, describe(codes, bits << 16, length));
    }
    memset(codes->bits + next, 0, sizeof codes->bits - next);
    return true;
}

hr_code hr_codes_search(const hr_codes *codes, uint64_t bits)
{
    for (int length = HR_CODE_QUICK_BITS; length <= 16; length++)
        if (bits >> 48 < codes->huffman.limit[length])
            return describe(codes, (uint32_t)(bits >> 32), length);
    return (hr_code){1, HR_INVALID_CODE, 0};
}

#include "parsers/image/jpeg/kernels.h"

#if HR_X86
#define VECTOR_BITS 256
#include "parsers/image/jpeg/x86/pixels.h"

TARGET static const uint8_t *unstuff(uint8_t **out, const uint8_t *in, const uint8_t *end)
{
    uint8_t *to = *out;
    vector ones = _mm256_set1_epi8(-1);
    while (end - in > 64) {
        vector low = load(in), high = load(in + 32);
        store(to, low);
        store(to + 32, high);
        uint64_t found = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, ones)) |
                         (uint64_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, ones)) << 32;
        size_t plain = found ? (size_t)__builtin_ctzll(found) : 64;
        in += plain, to += plain;
        if (!found) continue;
        if (in[1]) break;
        in += 2, to++;
    }
    *out = to;
    return hr_unstuff(out, in, end);
}

void hr_jpeg_kernels_add_avx2(hr_jpeg_kernels *kernels)
{
    kernels->unstuff = unstuff;
    kernels->inverse_dct = inverse_dct;
    kernels->widen = widen;
    kernels->to_rgb = to_rgb;
    hr_jpeg_kernels_add_huffman_avx2(kernels);
}
#endif

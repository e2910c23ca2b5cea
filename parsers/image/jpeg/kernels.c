#include "parsers/image/jpeg/portable.h"

const uint8_t *hr_unstuff(uint8_t **out, const uint8_t *in, const uint8_t *end)
{
    for (;;) {
        const uint8_t *found = memchr(in, 0xFF, end - in), *stop = found ? found : end;
        bool stuffed = end - stop >= 2 && !stop[1];
        size_t size = stop - in + stuffed;
        memcpy(*out, in, size);
        *out += size;
        if (!stuffed) return stop;
        in = stop + 2;
    }
}

static void decode(hr_lanes *lanes, const hr_component *component, int16_t *dc, hr_blocks *blocks)
{
    hr_decode_lanes(lanes, component, dc, blocks);
}

static bool inverse_dct(hr_blocks *blocks, const uint32_t *quantisers, int side,
                        hr_block_targets targets)
{
    return hr_inverse_dct(blocks, quantisers, side, targets);
}

/* Along each axis, the nearer sample weighs 3 and the further 1, which makes 16 in all. */
static void widen(uint8_t *restrict out, hr_chroma_rows rows, size_t count)
{
    const uint8_t *near = rows.near - 1, *far = rows.far - 1;
    for (size_t i = 0; i < count; i++) {
        uint16_t middle = 3 * (3 * near[i + 1] + far[i + 1]);
        out[2 * i] = (uint16_t)(middle + 3 * near[i] + far[i] + rows.even_bias) >> 4;
        out[2 * i + 1] = (uint16_t)(middle + 3 * near[i + 2] + far[i + 2] + rows.odd_bias) >> 4;
    }
}

static inline uint8_t clamp(int16_t level)
{
    level = HR_MAX(level, 0);
    return (uint8_t)HR_MIN(level, 255);
}

/* Frozen: libjpeg's factors, in 65536ths. Whole numbers are split off, so that they fit in 16 bits.
 *
 *     R = Y + 1.402 Cr                    91881 = 65536 + 26345
 *     G = Y - 0.34414 Cb - 0.71414 Cr     -22554, and -46802 = -65536 + 18734
 *     B = Y + 1.772 Cb                    116130 = 2 * 65536 - 14942
 */
static void convert(uint8_t *restrict r, uint8_t *restrict g, uint8_t *restrict b, const uint8_t *y,
                    const uint8_t *cb, const uint8_t *cr, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int16_t blue = (int16_t)(cb[i] - 128), red = (int16_t)(cr[i] - 128);
        r[i] = clamp((int16_t)(y[i] + red + ((26345 * red + 32768) >> 16)));
        g[i] = clamp((int16_t)(y[i] - red + ((18734 * red - 22554 * blue + 32768) >> 16)));
        b[i] = clamp((int16_t)(y[i] + 2 * blue + ((-14942 * blue + 32768) >> 16)));
    }
}

static void to_rgb(uint8_t *planes, size_t pitch, const uint8_t *y, const uint8_t *cb,
                   const uint8_t *cr, size_t count)
{
    convert(planes, planes + pitch, planes + 2 * pitch, y, cb, cr, count);
}

void hr_jpeg_kernels_init(hr_jpeg_kernels *kernels, hr_cpu_flags cpu)
{
    *kernels = (hr_jpeg_kernels){.cpu = cpu,
                                 .unstuff = hr_unstuff,
                                 .prepare = hr_huffman_fill_quick,
                                 .decode = decode,
                                 .inverse_dct = inverse_dct,
                                 .widen = widen,
                                 .to_rgb = to_rgb};
#if HR_X86
    if (cpu & HR_CPU_AVX2) hr_jpeg_kernels_add_avx2(kernels);
    if (cpu & HR_CPU_AVX512) hr_jpeg_kernels_add_avx512(kernels);
    if (cpu & HR_CPU_VBMI) hr_jpeg_kernels_add_vbmi(kernels);
#elif HR_ARM
    if (cpu & HR_CPU_NEON) hr_jpeg_kernels_add_neon(kernels);
#endif
}

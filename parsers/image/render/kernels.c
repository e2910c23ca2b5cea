#include "parsers/image/render/kernels.h"

#include "core/base/bytes.h"
#include "core/base/half.h"

static uint8_t to_pixel(int32_t sum)
{
    sum >>= HR_WEIGHT_BITS;
    return (uint8_t)(sum < 0 ? 0 : sum > 255 ? 255 : sum);
}

static inline void across_line(hr_filter filter, uint8_t *out, const uint8_t *in, int taps)
{
    for (int x = 0; x < filter.count; x++, filter.weights += taps) {
        const uint8_t *pixels = in + filter.starts[x];
        int32_t sum = HR_WEIGHT_HALF;
        for (int t = 0; t < taps; t++) sum += filter.weights[t] * pixels[t];
        out[x] = to_pixel(sum);
    }
}

static void across(const hr_filter *filter, uint8_t *const *out, const uint8_t *const *in,
                   int count)
{
    for (int line = 0; line < count; line++) {
        /* The usual counts are constants, so that their loops unroll. */
        switch (filter->taps) {
        case 2: across_line(*filter, out[line], in[line], 2); break;
        case 3: across_line(*filter, out[line], in[line], 3); break;
        case 4: across_line(*filter, out[line], in[line], 4); break;
        default: across_line(*filter, out[line], in[line], filter->taps);
        }
    }
}

static bool prepare_across(hr_filter *filter, hr_arena *arena)
{
    (void)arena;
    filter->across = across;
    return true;
}

static bool prepare_down(hr_filter *filter, hr_arena *arena)
{
    (void)filter, (void)arena;
    return true;
}

static void down(const hr_filter *filter, int y, uint8_t *out, const uint8_t *const *in,
                 size_t count)
{
    const int32_t *weights = filter->weights + (size_t)y * filter->taps;
    for (size_t x = 0; x < count; x += 64) {
        int32_t sums[64];
        for (int i = 0; i < 64; i++) sums[i] = HR_WEIGHT_HALF;
        for (int t = 0; t < filter->lengths[y]; t++)
            for (int i = 0; i < 64; i++) sums[i] += weights[t] * in[t][x + i];
        for (int i = 0; i < 64; i++) out[x + i] = to_pixel(sums[i]);
    }
}

static void split(uint8_t *planes, size_t pitch, const uint8_t *pixels, size_t count)
{
    for (size_t x = 0; x < count; x++)
        for (int c = 0; c < 3; c++) planes[c * pitch + x] = pixels[3 * x + c];
}

static void merge(uint8_t *pixels, const uint8_t *planes, size_t pitch, size_t count)
{
    for (size_t x = 0; x < count; x++)
        for (int c = 0; c < 3; c++) pixels[3 * x + c] = planes[c * pitch + x];
}

static void reverse(uint8_t *out, const uint8_t *in, size_t count)
{
    size_t x = 0;
    for (; x + 8 <= count; x += 8) hr_store_be64(out + x, hr_load_le64(in + count - 8 - x));
    for (; x < count; x++) out[x] = in[count - 1 - x];
}

static inline void store_float(void *out, size_t at, hr_dtype dtype, float value)
{
    if (dtype == HR_FLOAT32)
        ((float *)out)[at] = value;
    else
        ((uint16_t *)out)[at] = dtype == HR_FLOAT16 ? hr_to_float16(value) : hr_to_bfloat16(value);
}

void hr_to_float_from(size_t first, void *out, hr_dtype dtype, const uint8_t *in, size_t count,
                      const hr_affine *affine)
{
    for (size_t x = first; x < count; x++)
        store_float(out, x, dtype, (float)in[x] * affine->scale[x % 3] + affine->bias[x % 3]);
}

/* Up to the last whole block, which is a whole number of pixels and of vectors. */
static size_t to_float32_blocks(float *restrict out, const uint8_t *restrict in, size_t count,
                                const hr_affine *affine)
{
    enum { BLOCK = 48 };
    float scale[BLOCK], bias[BLOCK];
    for (int i = 0; i < BLOCK; i += 12) {
        memcpy(scale + i, affine->scale, 12 * sizeof *scale);
        memcpy(bias + i, affine->bias, 12 * sizeof *bias);
    }
    size_t x = 0;
    for (; x + BLOCK <= count; x += BLOCK)
        for (size_t i = 0; i < BLOCK; i++) out[x + i] = (float)in[x + i] * scale[i] + bias[i];
    return x;
}

static void to_float(void *out, hr_dtype dtype, const uint8_t *in, size_t count,
                     const hr_affine *affine, bool bypass_cache)
{
    (void)bypass_cache;
    size_t done = dtype == HR_FLOAT32 ? to_float32_blocks(out, in, count, affine) : 0;
    hr_to_float_from(done, out, dtype, in, count, affine);
}

static void fence(void)
{
}

const hr_image_kernels hr_image_kernels_c = {
    .prepare_across = prepare_across,
    .prepare_down = prepare_down,
    .down = down,
    .split = split,
    .merge = merge,
    .reverse = reverse,
    .slant = hr_slant_rgb,
    .to_float = to_float,
    .fence = fence,
    .blend = hr_blend,
};

void hr_image_kernels_init(hr_image_kernels *kernels, hr_cpu_flags cpu)
{
    *kernels = hr_image_kernels_c;
#if HR_X86
    if (cpu & HR_CPU_AVX2) hr_image_kernels_add_avx2(kernels);
    if (cpu & HR_CPU_AVX512) hr_image_kernels_add_avx512(kernels);
    if (cpu & HR_CPU_VBMI) hr_image_kernels_add_vbmi(kernels);
#elif HR_ARM
    if (cpu & HR_CPU_NEON) hr_image_kernels_add_neon(kernels);
#else
    (void)cpu;
#endif
}

/* NEON multiplies in 32 bits, so weights stay whole. A table look-up both gathers and widens. */
#include "core/base/arm/neon.h"
#include "core/base/bytes.h"
#include "parsers/image/render/kernels.h"

#if HR_ARM

/* The sums lack HR_WEIGHT_HALF. Rounding their upper halves gives the same, and clamps too. */
HR_INLINE uint8x8_t to_pixels(int32x4_t first, int32x4_t second)
{
    return vqrshrun_n_s16(vuzp2q_s16((int16x8_t)first, (int16x8_t)second), HR_WEIGHT_BITS - 16);
}

/* Sets `packed` to the weights in the order [outputs / group][taps][group], with zeros for the taps
 * that an output lacks. */
static bool pack(hr_filter *filter, int group, int taps, hr_arena *arena)
{
    size_t padded = (size_t)hr_round_up(filter->count, HR_FILTER_GROUP);
    int32_t *packed = hr_arena_calloc(arena, padded * taps, sizeof *packed);
    if (!packed) return false;
    for (int x = 0; x < filter->count; x++) {
        const int32_t *weights = filter->weights + (size_t)x * filter->taps;
        int32_t *to = packed + (size_t)(x - x % group) * taps + x % group;
        for (int t = 0; t < filter->lengths[x]; t++) to[(size_t)t * group] = weights[t];
    }
    filter->packed = packed;
    return true;
}

/* Where tap `t` of four outputs lies, counted from the first tap of the first. */
HR_INLINE uint8x16_t indices_of(const int *starts, int t)
{
    return hr_neon_indices((uint32x4_t)(vld1q_s32(starts) - starts[0] + t));
}

/* Eight outputs at a time, each four of which find all their taps within 16 bytes. There are four
 * taps at most, so weights and indices stay in registers for all lines. */
HR_INLINE void across_few(const hr_filter *filter, uint8_t *const *out, const uint8_t *const *in,
                          int count, int taps)
{
    const int32x4_t *packed = filter->packed;
    for (int x = 0; x < filter->count; x += 8) {
        size_t starts[2];
        int32x4_t weights[2][4];
        uint8x16_t indices[2][4];
        for (int half = 0; half < 2; half++) {
            starts[half] = (size_t)filter->starts[x + 4 * half];
            for (int t = 0; t < taps; t++) {
                weights[half][t] = *packed++;
                indices[half][t] = indices_of(filter->starts + x + 4 * half, t);
            }
        }
        for (int line = 0; line < count; line += 2) {
            /* Two lines are loaded before one is stored, so that their sums can overlap. */
            int32x4_t sums[2][2] = {0};
            for (int i = 0; i < 2; i++) {
                for (int half = 0; half < 2; half++) {
                    uint8x16_t bytes = vld1q_u8(in[line + i] + starts[half]);
                    for (int t = 0; t < taps; t++)
                        sums[i][half] += hr_neon_pick(bytes, indices[half][t]) * weights[half][t];
                }
            }
            for (int i = 0; i < 2; i++)
                vst1_u8(out[line + i] + x, to_pixels(sums[i][0], sums[i][1]));
        }
    }
}

static void across_near(const hr_filter *filter, uint8_t *const *out, const uint8_t *const *in,
                        int count)
{
    switch (filter->taps) {
    case 1: across_few(filter, out, in, count, 1); break;
    case 2: across_few(filter, out, in, count, 2); break;
    case 3: across_few(filter, out, in, count, 3); break;
    default: across_few(filter, out, in, count, 4);
    }
}

/* Four outputs of four lines at a time. They find each pair of taps within 16 bytes. */
static void across_pairs(const hr_filter *filter, uint8_t *const *out, const uint8_t *const *in,
                         int count)
{
    size_t taps = (size_t)hr_round_up(filter->taps, 2);
    for (int line = 0; line < count; line += 4) {
        const uint8_t *lines[4] = {in[line], in[line + 1], in[line + 2], in[line + 3]};
        const int32x4_t *weights = filter->packed;
        for (int x = 0; x < filter->count; x += 4) {
            const int *starts = filter->starts + x;
            uint8x16_t even = indices_of(starts, 0), odd = indices_of(starts, 1);
            int32x4_t sums[4] = {0};
            for (size_t at = (size_t)starts[0], end = at + taps; at < end; at += 2, weights += 2) {
                for (int i = 0; i < 4; i++) {
                    uint8x16_t bytes = vld1q_u8(lines[i] + at);
                    sums[i] += hr_neon_pick(bytes, even) * weights[0];
                    sums[i] += hr_neon_pick(bytes, odd) * weights[1];
                }
            }
            uint32x4_t pixels =
                (uint32x4_t)vcombine_u8(to_pixels(sums[0], sums[1]), to_pixels(sums[2], sums[3]));
            for (int i = 0; i < 4; i++) hr_store_le32(out[line + i] + x, pixels[i]);
        }
    }
}

/* For strong shrinking: one output of four lines at a time, and eight taps to a step. */
static void across_far(const hr_filter *filter, uint8_t *const *out, const uint8_t *const *in,
                       int count)
{
    size_t taps = (size_t)hr_round_up(filter->taps, 8);
    for (int line = 0; line < count; line += 4) {
        const uint8_t *lines[4] = {in[line], in[line + 1], in[line + 2], in[line + 3]};
        const int32x4_t *weights = filter->packed;
        for (int x = 0; x < filter->count; x++) {
            int32x4_t sums[4] = {0};
            for (size_t at = (size_t)filter->starts[x], end = at + taps; at < end;
                 at += 8, weights += 2) {
                for (int i = 0; i < 4; i++) {
                    uint8x16_t bytes = vld1q_u8(lines[i] + at);
                    sums[i] += hr_neon_quarter(bytes, 0) * weights[0];
                    sums[i] += hr_neon_quarter(bytes, 1) * weights[1];
                }
            }
            int32x4_t total =
                vpaddq_s32(vpaddq_s32(sums[0], sums[1]), vpaddq_s32(sums[2], sums[3]));
            uint8x8_t pixels = to_pixels(total, total);
            for (int i = 0; i < 4; i++) out[line + i][x] = pixels[i];
        }
    }
}

static bool prepare_across(hr_filter *filter, hr_arena *arena)
{
    int reach = hr_filter_reach(filter, 4);
    if (filter->taps <= 4 && reach + filter->taps <= 16) {
        filter->across = across_near;
        return pack(filter, 4, filter->taps, arena);
    }
    if (reach + 2 <= 16) {
        filter->across = across_pairs;
        return pack(filter, 4, hr_round_up(filter->taps, 2), arena);
    }
    filter->across = across_far;
    return pack(filter, 1, hr_round_up(filter->taps, 8), arena);
}

HR_INLINE void down_taps(const int32_t *restrict weights, uint8_t *restrict out,
                         const uint8_t *const *restrict in, size_t count, int taps)
{
    for (size_t x = 0; x < count; x += 32) {
        int32x4_t sums[2][4] = {0};
        for (int t = 0; t < taps; t++) {
            for (int half = 0; half < 2; half++) {
                uint8x16_t bytes = vld1q_u8(in[t] + x + 16 * half);
                for (uint32_t i = 0; i < 4; i++)
                    sums[half][i] += hr_neon_quarter(bytes, i) * weights[t];
            }
        }
        for (int half = 0; half < 2; half++)
            vst1q_u8(out + x + 16 * half, vcombine_u8(to_pixels(sums[half][0], sums[half][1]),
                                                      to_pixels(sums[half][2], sums[half][3])));
    }
}

static void down(const hr_filter *filter, int y, uint8_t *out, const uint8_t *const *in,
                 size_t count)
{
    const int32_t *weights = filter->weights + (size_t)y * filter->taps;
    /* The usual counts are constants, so that their lines and weights stay in registers. */
    switch (filter->lengths[y]) {
    case 2: down_taps(weights, out, in, count, 2); break;
    case 3: down_taps(weights, out, in, count, 3); break;
    case 4: down_taps(weights, out, in, count, 4); break;
    default: down_taps(weights, out, in, count, filter->lengths[y]);
    }
}

static void reverse(uint8_t *out, const uint8_t *in, size_t count)
{
    const uint8x16_t order = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
    size_t x = 0;
    for (; x + 16 <= count; x += 16)
        vst1q_u8(out + x, vqtbl1q_u8(vld1q_u8(in + count - 16 - x), order));
    hr_image_kernels_c.reverse(out + x, in, count - x);
}

/* The values are never NaN. A bfloat16 is the upper half of a float32. Adding 0x7FFF carries into
 * it from above the tie, and adding its own last bit too makes a tie round to even. */
HR_INLINE uint16x4_t to_halves(float32x4_t values, hr_dtype dtype)
{
    if (dtype == HR_FLOAT16) return (uint16x4_t)vcvt_f16_f32(values);
    uint32x4_t bits = (uint32x4_t)values;
    return vaddhn_u32(bits, 0x7FFF - vtstq_u32(bits, vdupq_n_u32(1 << 16)));
}

HR_INLINE void store_floats(void *out, size_t at, hr_dtype dtype, float32x4_t first,
                            float32x4_t second)
{
    if (dtype == HR_FLOAT32) {
        vst1q_f32((float *)out + at, first);
        vst1q_f32((float *)out + at + 4, second);
    } else {
        vst1q_u16((uint16_t *)out + at,
                  vcombine_u16(to_halves(first, dtype), to_halves(second, dtype)));
    }
}

/* Returns how many elements it has done: all but fewer than 16. */
HR_INLINE size_t to_float_vectors(void *out, hr_dtype dtype, const uint8_t *in, size_t count,
                                  const hr_affine *affine)
{
    float32x4_t scale[3], bias[3];
    for (int phase = 0; phase < 3; phase++) {
        scale[phase] = vld1q_f32(affine->scale + phase);
        bias[phase] = vld1q_f32(affine->bias + phase);
    }
    for (size_t x = 0;;) {
        /* The phase is x % 3. Both 4 and 16 are 1 modulo 3, so unrolled it is a constant. */
#pragma GCC unroll 3
        for (uint32_t phase = 0; phase < 3; phase++, x += 16) {
            if (x + 16 > count) return x;
            uint8x16_t bytes = vld1q_u8(in + x);
            float32x4_t values[4];
            for (uint32_t i = 0; i < 4; i++)
                values[i] = vcvtq_f32_s32(hr_neon_quarter(bytes, i)) * scale[(phase + i) % 3] +
                            bias[(phase + i) % 3];
            store_floats(out, x, dtype, values[0], values[1]);
            store_floats(out, x + 8, dtype, values[2], values[3]);
        }
    }
}

static void to_float(void *out, hr_dtype dtype, const uint8_t *in, size_t count,
                     const hr_affine *affine, bool bypass_cache)
{
    (void)bypass_cache;
    size_t done = dtype == HR_FLOAT32   ? to_float_vectors(out, HR_FLOAT32, in, count, affine)
                  : dtype == HR_FLOAT16 ? to_float_vectors(out, HR_FLOAT16, in, count, affine)
                                        : to_float_vectors(out, HR_BFLOAT16, in, count, affine);
    if (done < count) hr_to_float_from(done, out, dtype, in, count, affine);
}

/* The compiler already turns the plain split(), merge() and blend() into NEON. */
void hr_image_kernels_add_neon(hr_image_kernels *kernels)
{
    kernels->prepare_across = prepare_across;
    kernels->down = down;
    kernels->reverse = reverse;
    kernels->to_float = to_float;
}

#endif

/* Resampling, 16 outputs and two taps at a time.
 *
 * A weight is 65536 `high` + `low`, with a signed byte and a signed word. The bytes multiply all 16
 * outputs at once. The words need 32 bits, so even and odd outputs take a vector each, of which
 * only the upper words matter: all that is dropped lies below the pixel's rounding bit. */
#include "core/base/bytes.h"
#include "parsers/image/render/kernels.h"
#include "parsers/image/render/x86/simd.h"

#if HR_X86
#define TARGET HR_TARGET_AVX2
#define GROUP 16

/* Of two taps, for each output of a group. */
typedef struct pair_weights {
    _Alignas(32) int8_t high[GROUP][2];
    int16_t low[2][GROUP / 2][2]; /* by output % 2, and output / 2 */
} pair_weights;

/* Of two taps, for a whole line. Each member fills 32 bits, for broadcasting. */
typedef struct line_weights {
    int8_t high[2][2];
    int16_t low[2];
} line_weights;

/* Weights, or the sums of their products. */
typedef struct digits {
    __m256i high, even, odd;
} digits;

static int8_t high_digit(int32_t weight)
{
    return (int8_t)((weight + 0x8000) >> 16);
}

/* `taps` has each output's two pixels side by side. */
TARGET HR_INLINE digits multiply(__m256i taps, digits weights)
{
    /* An index of -1 gives 0, so the pixels come out as words. */
    __m128i even = _mm_setr_epi8(0, -1, 1, -1, 4, -1, 5, -1, 8, -1, 9, -1, 12, -1, 13, -1);
    __m128i odd = _mm_setr_epi8(2, -1, 3, -1, 6, -1, 7, -1, 10, -1, 11, -1, 14, -1, 15, -1);
    return (digits){
        _mm256_maddubs_epi16(taps, weights.high),
        _mm256_madd_epi16(_mm256_shuffle_epi8(taps, _mm256_set_m128i(even, even)), weights.even),
        _mm256_madd_epi16(_mm256_shuffle_epi8(taps, _mm256_set_m128i(odd, odd)), weights.odd)};
}

TARGET HR_INLINE digits add(digits a, digits b)
{
    return (digits){_mm256_add_epi16(a.high, b.high), _mm256_add_epi32(a.even, b.even),
                    _mm256_add_epi32(a.odd, b.odd)};
}

/* The pixels as words, not yet clamped. mulhrs gives (a b + 2^14) >> 15, which here rounds off the
 * six bits of fraction that are left. */
TARGET HR_INLINE __m256i round_levels(__m256i high, __m256i low)
{
    return _mm256_mulhrs_epi16(_mm256_add_epi16(high, low),
                               _mm256_set1_epi16(1 << (15 - (HR_WEIGHT_BITS - 16))));
}

TARGET HR_INLINE __m256i to_levels(digits sums)
{
    return round_levels(sums.high,
                        _mm256_blend_epi16(_mm256_srli_epi32(sums.even, 16), sums.odd, 0xAA));
}

/* Where two weights add up to 1, as in enlarging, their `low` words are opposites. The second's
 * then multiplies the difference of the pixels, and that needs no 32 bits. */
TARGET HR_INLINE __m256i blend_pairs(__m256i taps, __m256i high, __m256i second_low)
{
    __m256i rise = _mm256_maddubs_epi16(taps, _mm256_set1_epi16(0x01FF));
    return round_levels(_mm256_maddubs_epi16(taps, high), _mm256_mulhi_epi16(rise, second_low));
}

static bool are_opposites(const int16_t low[2])
{
    return low[0] == -low[1];
}

/* ---- Across ---- */

TARGET HR_INLINE digits load_weights(const pair_weights *weights)
{
    return (digits){hr_load256(weights->high), hr_load256(weights->low[0]),
                    hr_load256(weights->low[1])};
}

TARGET HR_INLINE __m256i load_halves(const uint8_t *line, size_t left, size_t right)
{
    return _mm256_set_m128i(hr_load128(line + right), hr_load128(line + left));
}

/* The pack leaves half of each line in each half of the vector. */
TARGET HR_INLINE void store_lines(uint8_t *const *out, int x, const __m256i levels[2])
{
    __m256i lines = _mm256_permute4x64_epi64(_mm256_packus_epi16(levels[0], levels[1]), 0xD8);
    hr_store128(out[0] + x, _mm256_castsi256_si128(lines));
    hr_store128(out[1] + x, _mm256_extracti128_si256(lines, 1));
}

/* For one or two pairs, where eight outputs find all their taps within 16 bytes. */
TARGET HR_INLINE void across_eights(const hr_filter *filter, uint8_t *const *out,
                                    const uint8_t *const *in, int count, int pairs)
{
    const pair_weights *packed = filter->packed;
    for (int x = 0; x < filter->count; x += GROUP, packed += pairs) {
        digits first = load_weights(packed), last = load_weights(packed + pairs - 1);
        __m256i first_taps = hr_load256(filter->shuffles + 2 * (size_t)x);
        __m256i last_taps = _mm256_add_epi8(first_taps, _mm256_set1_epi8(2));
        size_t left = filter->starts[x], right = filter->starts[x + 8];
#pragma GCC unroll 2
        for (int line = 0; line < count; line += 2) {
            __m256i levels[2];
            for (int i = 0; i < 2; i++) {
                __m256i bytes = load_halves(in[line + i], left, right);
                digits sums = multiply(_mm256_shuffle_epi8(bytes, first_taps), first);
                if (pairs == 2)
                    sums = add(sums, multiply(_mm256_shuffle_epi8(bytes, last_taps), last));
                levels[i] = to_levels(sums);
            }
            store_lines(out + line, x, levels);
        }
    }
}

/* As across_eights(), for one pair that blend_pairs() can take. */
TARGET static void across_blending(const hr_filter *filter, uint8_t *const *out,
                                   const uint8_t *const *in, int count)
{
    const pair_weights *packed = filter->packed;
    for (int x = 0; x < filter->count; x += GROUP, packed++) {
        digits weights = load_weights(packed);
        __m256i low = _mm256_blend_epi16(_mm256_srli_epi32(weights.even, 16), weights.odd, 0xAA);
        __m256i shuffle = hr_load256(filter->shuffles + 2 * (size_t)x);
        size_t left = filter->starts[x], right = filter->starts[x + 8];
#pragma GCC unroll 2
        for (int line = 0; line < count; line += 2) {
            __m256i levels[2];
            for (int i = 0; i < 2; i++) {
                __m256i taps = _mm256_shuffle_epi8(load_halves(in[line + i], left, right), shuffle);
                levels[i] = blend_pairs(taps, weights.high, low);
            }
            store_lines(out + line, x, levels);
        }
    }
}

static bool only_blends(const pair_weights *packed, int groups)
{
    bool all = true;
    for (int g = 0; g < groups; g++)
        for (int i = 0; i < GROUP; i++) all &= are_opposites(packed[g].low[i % 2][i / 2]);
    return all;
}

TARGET static void across_near(const hr_filter *filter, uint8_t *const *out,
                               const uint8_t *const *in, int count)
{
    if (filter->taps <= 2)
        across_eights(filter, out, in, count, 1);
    else
        across_eights(filter, out, in, count, 2);
}

/* Where four outputs find so many pairs of taps within 16 bytes. The same shuffle serves two loads,
 * and each gives half of the outputs. */
TARGET HR_INLINE void across_fours(const hr_filter *filter, uint8_t *const *out,
                                   const uint8_t *const *in, int count, int pairs, int in_load)
{
    const pair_weights *packed = filter->packed;
    for (int x = 0; x < filter->count; x += GROUP, packed += pairs) {
        __m256i shuffle = hr_load256(filter->shuffles + 2 * (size_t)x);
        size_t starts[4];
        for (int i = 0; i < 4; i++) starts[i] = filter->starts[x + 4 * i];
        for (int line = 0; line < count; line += 2) {
            __m256i levels[2];
#pragma GCC unroll 2
            for (int i = 0; i < 2; i++) {
                digits sums = {0};
                for (int first = 0; first < pairs; first += in_load) {
                    const uint8_t *at = in[line + i] + 2 * first;
                    __m256i a = load_halves(at, starts[0], starts[2]);
                    __m256i b = load_halves(at, starts[1], starts[3]);
                    for (int p = 0; p < in_load; p++) {
                        __m256i order = _mm256_add_epi8(shuffle, _mm256_set1_epi8((char)(2 * p)));
                        __m256i taps = _mm256_blend_epi32(_mm256_shuffle_epi8(a, order),
                                                          _mm256_shuffle_epi8(b, order), 0xCC);
                        sums = add(sums, multiply(taps, load_weights(packed + first + p)));
                    }
                }
                levels[i] = to_levels(sums);
            }
            store_lines(out + line, x, levels);
        }
    }
}

TARGET static void across_middle(const hr_filter *filter, uint8_t *const *out,
                                 const uint8_t *const *in, int count)
{
    if (filter->taps <= 4)
        across_fours(filter, out, in, count, 2, 2);
    else
        across_fours(filter, out, in, count, 3, 3);
}

TARGET static void across_wide(const hr_filter *filter, uint8_t *const *out,
                               const uint8_t *const *in, int count)
{
    across_fours(filter, out, in, count, hr_ceil_div(filter->taps, 2), 1);
}

/* For strong shrinking: one output at a time, 16 taps to a vector. Here a weight is two words,
 * split at HR_WEIGHT_SPLIT. */
TARGET static void across_far(const hr_filter *filter, uint8_t *const *out,
                              const uint8_t *const *in, int count)
{
    int runs = hr_ceil_div(filter->taps, 16);
    for (int line = 0; line < count; line += 4) {
        const __m256i *weights = filter->packed;
        for (int x = 0; x < filter->count; x++) {
            __m256i low[4] = {0}, high[4] = {0};
            for (int r = 0, at = filter->starts[x]; r < runs; r++, at += 16, weights += 2) {
                for (int i = 0; i < 4; i++) {
                    __m256i pixels = _mm256_cvtepu8_epi16(hr_load128(in[line + i] + at));
                    low[i] = _mm256_add_epi32(low[i], _mm256_madd_epi16(pixels, weights[0]));
                    high[i] = _mm256_add_epi32(high[i], _mm256_madd_epi16(pixels, weights[1]));
                }
            }
            __m256i sums[4];
            for (int i = 0; i < 4; i++)
                sums[i] = _mm256_add_epi32(low[i], _mm256_slli_epi32(high[i], HR_WEIGHT_SPLIT));
            __m256i halves = _mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]),
                                               _mm256_hadd_epi32(sums[2], sums[3]));
            __m128i total =
                _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
            total = _mm_add_epi32(total, _mm_set1_epi32(HR_WEIGHT_HALF));
            total = _mm_packs_epi32(_mm_srai_epi32(total, HR_WEIGHT_BITS), total);
            uint32_t pixels = (uint32_t)_mm_cvtsi128_si32(_mm_packus_epi16(total, total));
            for (int i = 0; i < 4; i++) out[line + i][x] = (uint8_t)(pixels >> 8 * i);
        }
    }
}

static void pack_group(pair_weights *packed, const int32_t *weights, int taps)
{
    for (int t = 0; t < taps; t++) {
        pair_weights *pair = &packed[t / 2];
#pragma GCC unroll 16
        for (int i = 0; i < GROUP; i++) {
            pair->high[i][t % 2] = high_digit(weights[i * taps + t]);
            pair->low[i % 2][i / 2][t % 2] = (int16_t)weights[i * taps + t];
        }
    }
}

bool hr_prepare_across_avx2(hr_filter *filter, hr_arena *arena)
{
    int pairs = hr_ceil_div(filter->taps, 2), groups = hr_ceil_div(filter->count, GROUP);
    int in_load = pairs <= 2 && hr_filter_reach(filter, 8) + 2 * pairs <= 16 ? 8 : 4;
    int reach = hr_filter_reach(filter, 4);
    if (reach + 2 > 16) {
        filter->across = across_far;
        return hr_filter_pack(filter, 1, 16, 2, arena);
    }
    uint8_t *shuffles = hr_arena_alloc(arena, (size_t)groups * GROUP * 2);
    pair_weights *packed = hr_arena_calloc(arena, (size_t)groups * pairs, sizeof *packed);
    if (!shuffles || !packed) return false;
    for (size_t x = 0; x < (size_t)groups * GROUP; x++) {
        shuffles[2 * x] = (uint8_t)(filter->starts[x] - filter->starts[x & -(size_t)in_load]);
        shuffles[2 * x + 1] = shuffles[2 * x] + 1;
    }
    for (size_t g = 0; g < (size_t)groups; g++)
        pack_group(packed + g * pairs, filter->weights + g * GROUP * filter->taps, filter->taps);
    filter->shuffles = shuffles;
    filter->packed = packed;
    filter->across = in_load == 8                                            ? across_near
                     : (pairs == 2 || pairs == 3) && reach + 2 * pairs <= 16 ? across_middle
                                                                             : across_wide;
    if (in_load == 8 && pairs == 1 && only_blends(packed, groups)) filter->across = across_blending;
    return true;
}

/* ---- Down ---- */

static bool prepare_down(hr_filter *filter, hr_arena *arena)
{
    size_t taps = filter->taps, pairs = (taps + 1) / 2;
    line_weights *packed = hr_arena_calloc(arena, filter->count * pairs, sizeof *packed);
    if (!packed) return false;
    for (size_t t = 0; t < taps; t++) {
        for (size_t y = 0; y < (size_t)filter->count; y++) {
            line_weights *pair = &packed[y * pairs + t / 2];
            int32_t weight = filter->weights[y * taps + t];
            pair->high[0][t % 2] = pair->high[1][t % 2] = high_digit(weight);
            pair->low[t % 2] = (int16_t)weight;
        }
    }
    filter->packed = packed;
    return true;
}

TARGET HR_INLINE digits spread_weights(const line_weights *weights)
{
    __m256i low = _mm256_set1_epi32((int)hr_load_le32((const uint8_t *)weights->low));
    return (digits){_mm256_set1_epi32((int)hr_load_le32((const uint8_t *)weights->high)), low, low};
}

/* 32 columns of two lines. A pack undoes the order that the unpacks make. */
TARGET HR_INLINE void multiply_lines(digits products[2], const uint8_t *upper, const uint8_t *lower,
                                     digits weights)
{
    __m256i a = hr_load256(upper), b = hr_load256(lower);
    products[0] = multiply(_mm256_unpacklo_epi8(a, b), weights);
    products[1] = multiply(_mm256_unpackhi_epi8(a, b), weights);
}

TARGET HR_INLINE void add_lines(digits sums[2], const uint8_t *upper, const uint8_t *lower,
                                digits weights)
{
    digits products[2];
    multiply_lines(products, upper, lower, weights);
    for (int i = 0; i < 2; i++) sums[i] = add(sums[i], products[i]);
}

/* The first two pairs stay in registers. */
TARGET HR_INLINE void down_pairs(const line_weights *packed, uint8_t *out, const uint8_t *const *in,
                                 size_t count, int pairs)
{
    const uint8_t *lines[4] = {in[0], in[1], in[2], in[3]};
    digits first = spread_weights(packed), second = spread_weights(packed + (pairs > 1));
    for (size_t x = 0; x < count; x += 32) {
        digits sums[2];
        multiply_lines(sums, lines[0] + x, lines[1] + x, first);
        if (pairs > 1) add_lines(sums, lines[2] + x, lines[3] + x, second);
        for (int p = 2; p < pairs; p++)
            add_lines(sums, in[2 * p] + x, in[2 * p + 1] + x, spread_weights(packed + p));
        hr_store256(out + x, _mm256_packus_epi16(to_levels(sums[0]), to_levels(sums[1])));
    }
}

TARGET static void down_blending(const line_weights *weights, uint8_t *out, const uint8_t *upper,
                                 const uint8_t *lower, size_t count)
{
    __m256i high = spread_weights(weights).high, low = _mm256_set1_epi16(weights->low[1]);
    for (size_t x = 0; x < count; x += 32) {
        __m256i a = hr_load256(upper + x), b = hr_load256(lower + x);
        hr_store256(out + x,
                    _mm256_packus_epi16(blend_pairs(_mm256_unpacklo_epi8(a, b), high, low),
                                        blend_pairs(_mm256_unpackhi_epi8(a, b), high, low)));
    }
}

TARGET static void down(const hr_filter *filter, int y, uint8_t *out, const uint8_t *const *in,
                        size_t count)
{
    const line_weights *packed = filter->packed;
    packed += (size_t)y * hr_ceil_div(filter->taps, 2);
    int pairs = hr_ceil_div(filter->lengths[y], 2);
    if (pairs == 1 && are_opposites(packed->low))
        down_blending(packed, out, in[0], in[1], count);
    else if (pairs == 1)
        down_pairs(packed, out, in, count, 1);
    else if (pairs == 2)
        down_pairs(packed, out, in, count, 2);
    else
        down_pairs(packed, out, in, count, pairs);
}

void hr_image_kernels_add_resampling_avx2(hr_image_kernels *kernels)
{
    kernels->prepare_across = hr_prepare_across_avx2;
    kernels->prepare_down = prepare_down;
    kernels->down = down;
}

#endif

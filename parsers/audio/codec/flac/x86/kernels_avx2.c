/* Prediction gives each subframe a lane. Four samples of each are transposed from rows to lanes at
 * a time, predicted in turn, and transposed back. */
#include "parsers/audio/codec/flac/kernels.h"
#include "parsers/audio/codec/flac/portable.h"

#if HR_X86

#include <immintrin.h>
#include <stdlib.h>

/* Lanes that have no subframe repeat the first, and store the same values over it. */
typedef struct predicted_lanes {
    hr_flac_subframe *subframes[HR_FLAC_LANES];
    int order, count, bits; /* the highest */
} predicted_lanes;

/* Within each half of the vectors. */
HR_TARGET_AVX2 HR_INLINE void transpose_4x4(__m256i *v)
{
    __m256i low01 = _mm256_unpacklo_epi32(v[0], v[1]), high01 = _mm256_unpackhi_epi32(v[0], v[1]);
    __m256i low23 = _mm256_unpacklo_epi32(v[2], v[3]), high23 = _mm256_unpackhi_epi32(v[2], v[3]);
    v[0] = _mm256_unpacklo_epi64(low01, low23);
    v[1] = _mm256_unpackhi_epi64(low01, low23);
    v[2] = _mm256_unpacklo_epi64(high01, high23);
    v[3] = _mm256_unpackhi_epi64(high01, high23);
}

/* Four values of each row. */
HR_TARGET_AVX2 HR_INLINE void load_steps(int32_t *const *rows, int at, __m256i *steps)
{
    for (int i = 0; i < 4; i++)
        steps[i] = _mm256_loadu2_m128i((__m128i *)(rows[i + 4] + at), (__m128i *)(rows[i] + at));
    transpose_4x4(steps);
}

HR_TARGET_AVX2 HR_INLINE void store_steps(int32_t *const *rows, int at, __m256i *steps)
{
    transpose_4x4(steps);
    for (int i = 0; i < 4; i++)
        _mm256_storeu2_m128i((__m128i *)(rows[i + 4] + at), (__m128i *)(rows[i] + at), steps[i]);
}

HR_TARGET_AVX2 HR_INLINE __m256i unfold(__m256i folded)
{
    __m256i sign = _mm256_srai_epi32(_mm256_slli_epi32(folded, 31), 31);
    return _mm256_xor_si256(_mm256_srli_epi32(folded, 1), sign);
}

/* A value of 16 bits in the low half of each lane, and the one before it in the high half. */
HR_TARGET_AVX2 HR_INLINE __m256i paired(__m256i low, __m256i high)
{
    return _mm256_blend_epi16(low, _mm256_slli_epi32(high, 16), 0xAA);
}

/* The first `taps` samples of each lane are done. Where samples have 16 bits or fewer, they and the
 * weights are held in pairs, and one instruction takes two taps. */
HR_TARGET_AVX2 HR_INLINE void predict_lanes(const predicted_lanes *lanes, int taps, bool in_pairs)
{
    int32_t *rows[HR_FLAC_LANES];
    _Alignas(32) int32_t shifts[HR_FLAC_LANES], columns[HR_FLAC_MOST_ORDER][HR_FLAC_LANES];
    for (int lane = 0; lane < HR_FLAC_LANES; lane++) {
        rows[lane] = lanes->subframes[lane]->values;
        shifts[lane] = lanes->subframes[lane]->shift;
        for (int j = 0; j < taps; j++) columns[j][lane] = lanes->subframes[lane]->weights[j];
    }
    __m256i weights[HR_FLAC_MOST_ORDER], past[HR_FLAC_MOST_ORDER + 4];
    for (int j = 0; j < taps; j++) weights[j] = _mm256_load_si256((__m256i *)columns[j]);
    for (int at = 0; at < taps; at += 4) load_steps(rows, at, past + at);
    for (int j = 0; in_pairs && j < taps; j += 2) weights[j] = paired(weights[j], weights[j + 1]);
    for (int at = taps - 1; in_pairs && at > 0; at--) past[at] = paired(past[at], past[at - 1]);

    int stride = in_pairs ? 2 : 1;
    for (int at = taps, count = lanes->count; at < count; at += 4) {
        __m256i steps[4];
        load_steps(rows, at, steps);
#pragma GCC unroll 4
        for (int step = 0; step < 4; step++) {
            __m256i *latest = &past[taps + step - 1], sum = _mm256_setzero_si256();
#pragma GCC unroll 32
            for (int j = taps - stride; j >= 0; j -= stride) {
                sum = _mm256_add_epi32(sum, in_pairs ? _mm256_madd_epi16(weights[j], latest[-j])
                                                     : _mm256_mullo_epi32(weights[j], latest[-j]));
                /* Keeps the compiler from adding the latest sample, which is awaited, early. */
                __asm__("" : "+x"(sum));
            }
            sum = _mm256_srav_epi32(sum, _mm256_load_si256((__m256i *)shifts));
            steps[step] = _mm256_add_epi32(sum, unfold(steps[step]));
            latest[1] = in_pairs ? paired(steps[step], *latest) : steps[step];
        }
        store_steps(rows, at, steps);
#pragma GCC unroll 32
        for (int j = 0; j < taps; j++) past[j] = past[j + 4];
    }
}

/* Whether no sum of samples that fit their bits can pass 32 bits. */
static bool has_narrow_sums(const hr_flac_subframe *subframe)
{
    int64_t total = 0;
    for (int j = 0; j < subframe->order; j++) total += abs(subframe->weights[j]);
    return total << (subframe->bits - 1) <= INT32_MAX;
}

HR_TARGET_AVX2 static void predict_avx2(hr_flac_subframe *const *subframes, int count)
{
    predicted_lanes lanes = {0};
    int used = 0;
    for (int i = 0; i < count; i++) {
        hr_flac_subframe *subframe = subframes[i];
        if (subframe->count > HR_FLAC_MOST_ORDER && has_narrow_sums(subframe)) {
            lanes.subframes[used++] = subframe;
            lanes.order = HR_MAX(lanes.order, subframe->order);
            lanes.bits = HR_MAX(lanes.bits, subframe->bits);
            lanes.count = HR_MAX(lanes.count, subframe->count);
        } else {
            hr_flac_predict_until(subframe, subframe->count);
        }
    }
    if (!used) return;
    /* Encoders go past 12 only when told to leave the streamable subset, or above 48 kHz. */
    int taps = lanes.order <= 12 ? 12 : HR_FLAC_MOST_ORDER;
    for (int i = 0; i < used; i++) hr_flac_predict_until(lanes.subframes[i], taps);
    for (int i = used; i < HR_FLAC_LANES; i++) lanes.subframes[i] = lanes.subframes[0];
    if (taps == 12 && lanes.bits <= 16)
        predict_lanes(&lanes, 12, true);
    else if (taps == 12)
        predict_lanes(&lanes, 12, false);
    else
        predict_lanes(&lanes, HR_FLAC_MOST_ORDER, false);
}

HR_TARGET_AVX2 static bool read_residuals_avx2(hr_flac_subframe *subframe, hr_flac_bits *bits)
{
    return hr_flac_read_residuals(subframe, bits);
}

HR_TARGET_AVX2 static bool samples_fit_avx2(const int32_t *samples, int count, int bits)
{
    return hr_flac_samples_fit(samples, count, bits);
}

HR_TARGET_AVX2 static void scale_avx2(const int32_t *samples, int count, float factor, float *out)
{
    hr_flac_scale(samples, count, factor, out);
}

const hr_flac_kernels hr_flac_kernels_avx2 = {read_residuals_avx2, predict_avx2, samples_fit_avx2,
                                              scale_avx2};

#endif

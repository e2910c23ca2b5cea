/* A pixel needs its neighbours to the left and above, so a row cannot be spread over lanes. A
 * diagonal can: each lane takes a row, and runs one pixel behind the lane before it. At step t,
 * lane r is at pixel t - r. Transposing takes 16 steps at a time from rows to lanes, and back. */
#include "parsers/image/png/unfilter.h"
#include "parsers/image/render/x86/simd.h"

#if HR_X86

#define STEPS 16
#define HALF (HR_BAND_ROWS / 2)
/* Fewer rows would leave so many lanes idle that plain C is faster. */
#define LEAST_ROWS 4

/* All ones in the lanes whose filter it describes. */
typedef struct filter_masks {
    __m256i uses_left, uses_above, is_average, is_paeth;
} filter_masks;

/* What a plane carries from one step to the next. */
typedef struct neighbours {
    __m256i left, corner;
} neighbours;

/* Of 16 x 16 bytes, in each half. Interleaving rotates the eight bits of a byte's row and column by
 * one place, so four rounds swap the two. */
HR_TARGET_AVX2 HR_INLINE void transpose(__m256i out[STEPS], const __m256i in[STEPS])
{
    __m256i from[STEPS], to[STEPS];
    for (int i = 0; i < STEPS; i++) from[i] = in[i];
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < STEPS / 2; i++) {
            to[2 * i] = _mm256_unpacklo_epi8(from[i], from[i + STEPS / 2]);
            to[2 * i + 1] = _mm256_unpackhi_epi8(from[i], from[i + STEPS / 2]);
        }
        for (int i = 0; i < STEPS; i++) from[i] = to[i];
    }
    for (int i = 0; i < STEPS; i++) out[i] = from[i];
}

/* `far` where it is at least twice `near`, and else 0. */
HR_TARGET_AVX2 HR_INLINE __m256i if_twice_as_far(__m256i far, __m256i near)
{
    __m256i lacking = _mm256_subs_epu8(near, _mm256_subs_epu8(far, near));
    return _mm256_and_si256(far, _mm256_cmpeq_epi8(lacking, _mm256_setzero_si256()));
}

/* The rule of thirds from plain C, within 8 bits: the corner moves to the greater or the lesser
 * neighbour if that is twice as far from it as the other. */
HR_TARGET_AVX2 HR_INLINE __m256i paeth(__m256i left, __m256i above, __m256i corner)
{
    __m256i down = _mm256_subs_epu8(corner, _mm256_min_epu8(left, above));
    __m256i up = _mm256_subs_epu8(_mm256_max_epu8(left, above), corner);
    return _mm256_sub_epi8(_mm256_add_epi8(corner, if_twice_as_far(up, down)),
                           if_twice_as_far(down, up));
}

/* The instruction rounds up, and PNG rounds down. */
HR_TARGET_AVX2 HR_INLINE __m256i average(__m256i left, __m256i above)
{
    __m256i odd = _mm256_and_si256(_mm256_xor_si256(left, above), _mm256_set1_epi8(1));
    return _mm256_sub_epi8(_mm256_avg_epu8(left, above), odd);
}

/* `top` is the pixel above the first lane's. */
HR_TARGET_AVX2 HR_INLINE __m256i step(neighbours *n, __m256i bytes, const uint8_t *top,
                                      const filter_masks *masks)
{
    /* Above each lane is what the lane before it has just made. */
    __m256i carried = _mm256_set_m128i(_mm256_castsi256_si128(n->left), hr_load128(top - 15));
    __m256i above = _mm256_alignr_epi8(n->left, carried, 15);
    /* None, Sub and Up are Paeth with zeros for the neighbours that they ignore. */
    __m256i nearest = paeth(_mm256_and_si256(n->left, masks->uses_left),
                            _mm256_and_si256(above, masks->uses_above), n->corner);
    bytes = _mm256_add_epi8(bytes, _mm256_and_si256(average(n->left, above), masks->is_average));
    *n = (neighbours){_mm256_add_epi8(bytes, nearest), _mm256_and_si256(above, masks->is_paeth)};
    return n->left;
}

HR_TARGET_AVX2 static filter_masks make_masks(const hr_png_band *band)
{
    uint8_t filters[HR_BAND_ROWS] = {0};
    for (int row = 0; row < band->rows; row++) filters[row] = band->filtered[row * band->stride];
    __m256i all = hr_load256(filters);
    __m256i is_sub = _mm256_cmpeq_epi8(all, _mm256_set1_epi8(HR_FILTER_SUB));
    __m256i is_up = _mm256_cmpeq_epi8(all, _mm256_set1_epi8(HR_FILTER_UP));
    __m256i is_paeth = _mm256_cmpeq_epi8(all, _mm256_set1_epi8(HR_FILTER_PAETH));
    return (filter_masks){
        .uses_left = _mm256_or_si256(is_sub, is_paeth),
        .uses_above = _mm256_or_si256(is_up, is_paeth),
        .is_average = _mm256_cmpeq_epi8(all, _mm256_set1_epi8(HR_FILTER_AVERAGE)),
        .is_paeth = is_paeth,
    };
}

/* 16 bytes of each row, as a vector for each byte. */
HR_TARGET_AVX2 HR_INLINE void gather(__m256i *bytes, const uint8_t *const *rows, size_t at)
{
    __m256i pairs[STEPS];
    for (int r = 0; r < HALF; r++)
        pairs[r] = _mm256_set_m128i(hr_load128(rows[HALF + r] + at), hr_load128(rows[r] + at));
    transpose(bytes, pairs);
}

HR_TARGET_AVX2 HR_INLINE void scatter(uint8_t *const *lines, size_t at, const __m256i *steps)
{
    __m256i pairs[STEPS];
    transpose(pairs, steps);
    for (int r = 0; r < HALF; r++) {
        hr_store128(lines[r] + at, _mm256_castsi256_si128(pairs[r]));
        hr_store128(lines[HALF + r] + at, _mm256_extracti128_si256(pairs[r], 1));
    }
}

/* A lane that has not reached its row gets zeros. It then makes zeros, which is what filters take
 * to be left of the image. */
HR_TARGET_AVX2 static void clear_waiting_lanes(__m256i *bytes, int pixel_bytes, int first_step)
{
    const __m256i lanes = _mm256_setr_epi64x(0x0706050403020100, 0x0F0E0D0C0B0A0908,
                                             0x1716151413121110, 0x1F1E1D1C1B1A1918);
    for (int t = first_step; t < first_step + STEPS; t++) {
        __m256i waiting = _mm256_cmpgt_epi8(lanes, _mm256_set1_epi8((char)t));
        for (int i = 0; i < pixel_bytes; i++, bytes++)
            *bytes = _mm256_andnot_si256(waiting, *bytes);
    }
}

HR_TARGET_AVX2 HR_INLINE void unfilter_diagonals(hr_png_band band, int planes)
{
    /* Lanes without a row read the last one, and write to the spare one. */
    const uint8_t *rows[HR_BAND_ROWS];
    uint8_t *lines[HR_BAND_ROWS];
    for (int r = 0; r < HR_BAND_ROWS; r++) {
        rows[r] = band.filtered + HR_MIN(r, band.rows - 1) * band.stride + 1 - r * band.pixel_bytes;
        lines[r] = hr_band_line(&band, HR_MIN(r, band.rows), 0) - r;
    }
    const uint8_t *top = hr_band_line(&band, -1, 0);
    filter_masks masks = make_masks(&band);
    neighbours state[3] = {0};
    for (size_t t = 0; t < band.count + band.rows - 1; t += STEPS) {
        __m256i bytes[8 * STEPS], made[3][STEPS];
        for (int part = 0; part < band.pixel_bytes; part++)
            gather(bytes + part * STEPS, rows, t * band.pixel_bytes + part * STEPS);
        if (t < HR_BAND_ROWS) clear_waiting_lanes(bytes, band.pixel_bytes, (int)t);
        const __m256i *wanted = bytes + band.first_byte;
        for (int i = 0; i < STEPS; i++) {
            for (int c = 0; c < planes; c++)
                made[c][i] = step(&state[c], wanted[i * band.pixel_bytes + c * band.sample_bytes],
                                  top + c * band.pitch + t + i, &masks);
        }
        for (int c = 0; c < planes; c++) scatter(lines, c * band.pitch + t, made[c]);
    }
}

HR_TARGET_AVX2 void hr_unfilter_avx2(const hr_png_band *band)
{
    if (band->rows < LEAST_ROWS)
        hr_unfilter_c(band);
    else if (band->planes == 3)
        unfilter_diagonals(*band, 3);
    else
        unfilter_diagonals(*band, 1);
}

#endif

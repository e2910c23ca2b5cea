/* The kernels of kernels.h, written once for any number of lanes. The file of a tier defines LANES
 * and TARGET, includes this, and then defines the three functions that are only declared here. */
#pragma once

#include "parsers/audio/features/kernels.h"

#include <math.h>
#include <string.h>

#define LANE_INLINE TARGET HR_INLINE

typedef float floats __attribute__((vector_size(4 * LANES), may_alias));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));

/* Lane l of columns[i] is rows[l * pitch + i]. */
LANE_INLINE void load_columns(floats columns[4], const float *rows, size_t pitch);
LANE_INLINE void store_columns(float *rows, size_t pitch, const floats columns[4]);
LANE_INLINE ints greater(ints a, ints b);

/* Magnitudes are compared by their bits, which gives NaN one order on every CPU: the last. */
LANE_INLINE ints magnitude(floats x)
{
    return (ints)x & INT32_MAX;
}

LANE_INLINE floats in_all_lanes(float x)
{
    return x - (floats){0};
}

/* Framing */

LANE_INLINE void load_audible(floats columns[4], const float *samples, size_t shift, ints faintest)
{
    load_columns(columns, samples, shift);
    for (size_t i = 0; i < 4; i++)
        columns[i] = (floats)((ints)columns[i] & (magnitude(columns[i]) > faintest));
}

LANE_INLINE void load_windowed(const hr_frame_recipe *recipe, const float *samples, floats *frame)
{
    const float *window = recipe->window;
    ints faintest = (ints)in_all_lanes(recipe->faintest);
    for (size_t at = 0, reach = hr_frame_reach(recipe), shift = recipe->shift; at < reach;
         at += 4) {
        floats columns[4];
        load_audible(columns, samples + at, shift, faintest);
        for (size_t i = 0; i < 4; i++) frame[at + i] = columns[i] * window[at + i];
    }
}

/* Gives the frame's sum. It is taken in four parts, so that no addition waits for the last. */
LANE_INLINE floats load_summed(const hr_frame_recipe *recipe, const float *samples, floats *frame)
{
    ints faintest = (ints)in_all_lanes(recipe->faintest);
    floats sums[4] = {{0}};
    for (size_t at = 0, length = recipe->length, shift = recipe->shift; at < length; at += 4) {
        floats columns[4];
        load_audible(columns, samples + at, shift, faintest);
        for (size_t i = 0; i < 4; i++) {
            frame[at + i] = columns[i];
            if (at + i < length) sums[i] += columns[i];
        }
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

LANE_INLINE void load_emphasised(const hr_frame_recipe *recipe, const float *samples, floats *frame)
{
    const float *window = recipe->window;
    float preemphasis = recipe->preemphasis;
    size_t length = recipe->length;
    floats sum = load_summed(recipe, samples, frame), mean = {0};
    if (recipe->removes_mean) mean = sum / (float)length;
    floats before = frame[0] - mean;
    for (size_t i = 0; i < length; i++) {
        floats sample = frame[i] - mean;
        frame[i] = (sample - before * preemphasis) * window[i];
        before = sample;
    }
}

/* The transform */

typedef struct __attribute__((may_alias)) {
    floats re, im;
} complexes;

LANE_INLINE complexes plus(complexes a, complexes b)
{
    return (complexes){a.re + b.re, a.im + b.im};
}

LANE_INLINE complexes minus(complexes a, complexes b)
{
    return (complexes){a.re - b.re, a.im - b.im};
}

/* a + ib */
LANE_INLINE complexes plus_i(complexes a, complexes b)
{
    return (complexes){a.re - b.im, a.im + b.re};
}

/* a - ib */
LANE_INLINE complexes minus_i(complexes a, complexes b)
{
    return (complexes){a.re + b.im, a.im - b.re};
}

LANE_INLINE complexes scaled(complexes a, float factor)
{
    return (complexes){a.re * factor, a.im * factor};
}

LANE_INLINE complexes turned(complexes a, hr_twiddle by)
{
    return (complexes){a.re * by.re - a.im * by.im, a.re * by.im + a.im * by.re};
}

/* A butterfly's numbers, which it reads and writes in place. */
typedef struct {
    complexes *first;
    size_t stride;
    const hr_twiddle *twiddles; /* of the results; NULL where they are all 1 */
} wings;

LANE_INLINE complexes get(wings at, size_t i)
{
    return at.first[i * at.stride];
}

LANE_INLINE void put(wings at, size_t i, complexes value)
{
    if (i && at.twiddles) value = turned(value, at.twiddles[i]);
    at.first[i * at.stride].re = value.re;
    at.first[i * at.stride].im = value.im;
}

/* Transforms four numbers into the results 0, `step`, 2 * `step` and 3 * `step`. */
LANE_INLINE void put_four(wings at, size_t step, complexes a, complexes b, complexes c, complexes d)
{
    complexes even_sum = plus(a, c), even_gap = minus(a, c);
    complexes odd_sum = plus(b, d), odd_gap = minus(b, d);
    put(at, 0, plus(even_sum, odd_sum));
    put(at, step, minus_i(even_gap, odd_gap));
    put(at, 2 * step, minus(even_sum, odd_sum));
    put(at, 3 * step, plus_i(even_gap, odd_gap));
}

LANE_INLINE void butterfly_5(wings at)
{
    /* The sines of a fifth of a turn and of two; their cosines are -1/4 plus and minus `spread`. */
    const float sine_1 = 0.95105651629515357f, sine_2 = 0.58778525229247313f;
    const float spread = 0.55901699437494742f;
    complexes sum_1 = plus(get(at, 1), get(at, 4)), gap_1 = minus(get(at, 1), get(at, 4));
    complexes sum_2 = plus(get(at, 2), get(at, 3)), gap_2 = minus(get(at, 2), get(at, 3));
    complexes sum = plus(sum_1, sum_2), middle = minus(get(at, 0), scaled(sum, 0.25f));
    put(at, 0, plus(get(at, 0), sum));
    complexes apart = scaled(minus(sum_1, sum_2), spread);
    complexes even_1 = plus(middle, apart), even_2 = minus(middle, apart);
    complexes odd_1 = plus(scaled(gap_1, sine_1), scaled(gap_2, sine_2));
    complexes odd_2 = minus(scaled(gap_1, sine_2), scaled(gap_2, sine_1));
    put(at, 1, minus_i(even_1, odd_1));
    put(at, 4, plus_i(even_1, odd_1));
    put(at, 2, minus_i(even_2, odd_2));
    put(at, 3, plus_i(even_2, odd_2));
}

/* The sums of opposite numbers give the even results, and their gaps the odd ones. */
LANE_INLINE void butterfly_8(wings at)
{
    complexes sums[4], gaps[4];
    for (size_t i = 0; i < 4; i++) {
        sums[i] = plus(get(at, i), get(at, i + 4));
        gaps[i] = minus(get(at, i), get(at, i + 4));
    }
    put_four(at, 2, sums[0], sums[1], sums[2], sums[3]);
    complexes even_1 = minus_i(gaps[0], gaps[2]), even_3 = plus_i(gaps[0], gaps[2]);
    complexes odd_1 = minus_i(gaps[1], gaps[3]), odd_3 = plus_i(gaps[1], gaps[3]);
    odd_1 = scaled(minus_i(odd_1, odd_1), (float)M_SQRT1_2);
    odd_3 = scaled(plus_i(odd_3, odd_3), (float)M_SQRT1_2);
    put(at, 1, plus(even_1, odd_1));
    put(at, 5, minus(even_1, odd_1));
    put(at, 3, minus(even_3, odd_3));
    put(at, 7, plus(even_3, odd_3));
}

LANE_INLINE void butterfly(wings at, size_t radix)
{
    if (radix == 4) put_four(at, 1, get(at, 0), get(at, 1), get(at, 2), get(at, 3));
    if (radix == 5) butterfly_5(at);
    if (radix == 8) butterfly_8(at);
}

LANE_INLINE void run_pass_of(size_t radix, const hr_fft_pass *pass, complexes *numbers,
                             size_t count)
{
    size_t stride = pass->stride;
    const hr_twiddle *twiddles = pass->twiddles;
    for (complexes *block = numbers; block < numbers + count; block += radix * stride) {
        butterfly((wings){block, stride, NULL}, radix);
        for (size_t i = 1; i < stride; i++)
            butterfly((wings){block + i, stride, &twiddles[i * radix]}, radix);
    }
}

TARGET static void run_pass(const hr_fft_pass *pass, complexes *numbers, size_t count)
{
    if (pass->radix == 4) run_pass_of(4, pass, numbers, count);
    if (pass->radix == 5) run_pass_of(5, pass, numbers, count);
    if (pass->radix == 8) run_pass_of(8, pass, numbers, count);
}

LANE_INLINE floats squared(complexes a)
{
    return a.re * a.re + a.im * a.im;
}

/* Parts the spectra of the even and the odd samples, and joins them to twice the frame's. */
LANE_INLINE void find_powers(const hr_fft *fft, const complexes *numbers, floats *powers)
{
    const hr_fft_mirror *mirrors = fft->mirrors;
    for (size_t k = 0, pairs = fft->pairs; k <= pairs / 2; k++) {
        const complexes *low = &numbers[mirrors[k].low], *high = &numbers[mirrors[k].high];
        complexes even = {low->re + high->re, low->im - high->im};
        complexes odd = {low->re - high->re, low->im + high->im};
        odd = turned(odd, mirrors[k].twiddle);
        powers[k] = squared(plus(even, odd));
        powers[pairs - k] = squared(minus(even, odd));
    }
}

/* Mel energies and their logarithms */

LANE_INLINE void find_energies(const hr_mel_bank *bank, const floats *powers, floats *energies)
{
    const hr_mel_filter *filters = bank->filters;
    const float *weights = bank->weights;
    for (size_t bin = 0, bins = bank->bins; bin < bins; bin++) {
        const floats *power = powers + filters[bin].first, *end = power + filters[bin].count;
        floats sum = {0};
        while (power < end) sum += *power++ * *weights++;
        energies[bin] = sum;
    }
}

/* With x = 2^e * m and s = (m - 1) / (m + 1), the result is e + 2 / ln 2 * atanh(s). Since m is
 * within a factor of the root of 2 from 1, four terms of that series are as good as a float. */
LANE_INLINE floats log2_of(ints bits)
{
    const int32_t root_half = 0x3F3504F3, mantissa_mask = 0x7FFFFF;
    const float unit = (float)(2 / M_LN2);
    ints above = bits - root_half;
    floats mantissa = (floats)((above & mantissa_mask) + root_half);
    floats s = (mantissa - 1) / (mantissa + 1), z = s * s;
    floats series = (unit + z * (unit / 3)) + z * z * (unit / 5 + z * (unit / 7));
    return __builtin_convertvector(above >> 23, floats) + s * series;
}

LANE_INLINE void take_logarithms(const hr_frame_recipe *recipe, floats *values)
{
    ints least = (ints)in_all_lanes(recipe->least_energy), greatest = least;
    float gain = recipe->gain, offset = recipe->offset;
    size_t bins = recipe->bank.bins;
    for (size_t bin = 0; bin < bins; bin++) {
        ints energy = greater(magnitude(values[bin]), least);
        greatest = greater(greatest, energy);
        values[bin] = log2_of(energy) * gain + offset;
    }
    ints infinity = (ints)in_all_lanes(INFINITY), finite = greatest < infinity;
    ints peak = (ints)(log2_of(greatest) * gain + offset);
    values[bins] = (floats)((peak & finite) | (infinity & ~finite));
}

/* The kernels */

TARGET static void transform(const hr_frame_recipe *recipe, const float *samples, float *work)
{
    const hr_fft *fft = &recipe->fft;
    floats *frame = (floats *)work, *powers = frame + hr_frame_work(recipe) - (fft->pairs + 1);
    if (recipe->removes_mean || recipe->preemphasis != 0)
        load_emphasised(recipe, samples, frame);
    else
        load_windowed(recipe, samples, frame);
    memset(frame + recipe->length, 0, (2 * fft->pairs - recipe->length) * sizeof *frame);
    for (size_t i = 0; i < fft->pass_count; i++)
        run_pass(&fft->passes[i], (complexes *)frame, fft->pairs);
    find_powers(fft, (const complexes *)frame, powers);
    find_energies(&recipe->bank, powers, frame);
    take_logarithms(recipe, frame);
}

TARGET static void store_frames(float *to, const float *work, size_t bins)
{
    size_t bin = 0;
    for (; bin + 4 <= bins; bin += 4) store_columns(to + bin, bins, (const floats *)work + bin);
    for (; bin < bins; bin++)
        for (size_t lane = 0; lane < LANES; lane++)
            to[lane * bins + bin] = work[bin * LANES + lane];
}

TARGET static void store_bins(float *to, size_t pitch, const float *work, size_t bins)
{
    for (size_t bin = 0; bin < bins; bin++)
        memcpy(to + bin * pitch, work + bin * LANES, sizeof(floats));
}

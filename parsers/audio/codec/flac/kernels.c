#include "parsers/audio/codec/flac/kernels.h"

#include "parsers/audio/codec/flac/portable.h"

HR_INLINE void predict_range(hr_flac_subframe *subframe, int start, int end, int taps)
{
    int64_t weights[HR_FLAC_MOST_ORDER] = {0};
    for (int j = 0; j < taps; j++) weights[j] = subframe->weights[j];
    int32_t *values = subframe->values;
    for (int i = start, shift = subframe->shift; i < end; i++) {
        int64_t sum = 0;
        for (int back = taps; back > 0; back--) sum += weights[back - 1] * values[i - back];
        values[i] = (int32_t)((sum >> shift) + hr_flac_unfold(values[i]));
    }
}

void hr_flac_predict_until(hr_flac_subframe *subframe, int end)
{
    /* Once there are enough samples, the usual orders are rounded up to one that is unrolled. */
    int order = subframe->order, head = order <= 12 ? HR_MIN(12, end) : end;
    predict_range(subframe, order, head, order);
    if (order <= 4)
        predict_range(subframe, head, end, 4);
    else if (order <= 8)
        predict_range(subframe, head, end, 8);
    else
        predict_range(subframe, head, end, 12);
}

bool hr_flac_predict_long(hr_flac_subframe *subframe)
{
    int64_t *samples = subframe->long_values;
    for (int i = subframe->order; i < subframe->count; i++) {
        int64_t sum = 0;
        for (int j = 0; j < subframe->order; j++) sum += subframe->weights[j] * samples[i - 1 - j];
        samples[i] = (sum >> subframe->shift) + hr_flac_unfold(subframe->values[i]);
        if (samples[i] < -(INT64_C(1) << 32) || samples[i] >= INT64_C(1) << 32) return false;
    }
    return true;
}

static bool read_residuals_c(hr_flac_subframe *subframe, hr_flac_bits *bits)
{
    return hr_flac_read_residuals(subframe, bits);
}

static void predict_c(hr_flac_subframe *const *subframes, int count)
{
    for (int i = 0; i < count; i++) hr_flac_predict_until(subframes[i], subframes[i]->count);
}

static bool samples_fit_c(const int32_t *samples, int count, int bits)
{
    return hr_flac_samples_fit(samples, count, bits);
}

static void scale_c(const int32_t *samples, int count, float factor, float *out)
{
    hr_flac_scale(samples, count, factor, out);
}

const hr_flac_kernels *hr_flac_kernels_for(hr_cpu_flags cpu)
{
    static const hr_flac_kernels plain = {read_residuals_c, predict_c, samples_fit_c, scale_c};
#if HR_X86
    if (cpu & HR_CPU_AVX2) return &hr_flac_kernels_avx2;
#endif
    (void)cpu;
    return &plain;
}

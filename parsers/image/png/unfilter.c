#include "parsers/image/png/unfilter.h"

/* Whichever is nearest to left + above - corner. It is the greater of the first two if the corner
 * lies in the lowest third between them or below, and the lesser in the opposite case. The mask
 * keeps compilers from making a branch, which noise would mislead. */
HR_INLINE int paeth(int left, int above, int corner)
{
    int low = HR_MIN(left, above), high = HR_MAX(left, above);
    int measure = 3 * corner - above - left;
    int unless_high = measure >= high ? low : corner;
    int is_high = -(measure <= low);
    return (high & is_high) | (unless_high & ~is_high);
}

HR_INLINE int predict(int filter, int left, int above, int corner)
{
    switch (filter) {
    case HR_FILTER_SUB: return left;
    case HR_FILTER_UP: return above;
    case HR_FILTER_AVERAGE: return (left + above) / 2;
    case HR_FILTER_PAETH: return paeth(left, above, corner);
    default: return 0;
    }
}

/* Each pixel waits for the one to its left, so the planes go side by side. */
HR_INLINE void unfilter_row(hr_png_band band, int row, int filter, int planes)
{
    const uint8_t *in = band.filtered + row * band.stride + 1 + band.first_byte;
    const uint8_t *previous = hr_band_line(&band, row - 1, 0);
    uint8_t *out = hr_band_line(&band, row, 0);
    int left[3] = {0}, corner[3] = {0};
    for (size_t x = 0; x < band.count; x++, in += band.pixel_bytes) {
        for (int c = 0; c < planes; c++) {
            int above = previous[c * band.pitch + x];
            int prediction = predict(filter, left[c], above, corner[c]);
            left[c] = (uint8_t)(in[c * band.sample_bytes] + prediction);
            corner[c] = above;
            out[c * band.pitch + x] = (uint8_t)left[c];
        }
    }
}

/* Constant arguments give each filter a loop of its own. */
HR_INLINE void unfilter_rows(const hr_png_band *band, int planes)
{
    for (int row = 0; row < band->rows; row++) {
        switch (band->filtered[row * band->stride]) {
        case HR_FILTER_SUB: unfilter_row(*band, row, HR_FILTER_SUB, planes); break;
        case HR_FILTER_UP: unfilter_row(*band, row, HR_FILTER_UP, planes); break;
        case HR_FILTER_AVERAGE: unfilter_row(*band, row, HR_FILTER_AVERAGE, planes); break;
        case HR_FILTER_PAETH: unfilter_row(*band, row, HR_FILTER_PAETH, planes); break;
        default: unfilter_row(*band, row, HR_FILTER_NONE, planes);
        }
    }
}

void hr_unfilter_c(const hr_png_band *band)
{
    if (band->planes == 3)
        unfilter_rows(band, 3);
    else
        unfilter_rows(band, 1);
}

hr_unfilter_fn *hr_unfilter_for(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return hr_unfilter_avx2;
#endif
    (void)cpu;
    return hr_unfilter_c;
}

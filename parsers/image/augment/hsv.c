/* A pixel's value is its top channel, and its chroma is how far the bottom one lies below that. The
 * hue says at what depth, from 0 to the chroma, each channel lies. A turn of hue is measured as 6
 * times the chroma, so only the ratio of the new chroma to the old needs a division. */
#include "parsers/image/augment/hsv.h"

#include <stdlib.h>

/* The result has `bits` of fraction. */
static inline int gained(int amount, int gain, int bits)
{
    return amount * gain >> (HR_GAIN_BITS - bits);
}

/* From red, the way through green. */
static inline int hue_of(int red, int green, int blue, int bottom, int chroma)
{
    int from_red = chroma - red + green + blue - bottom;
    return blue > green ? 6 * chroma - from_red : from_red;
}

/* The new chroma is the new value times the new saturation, which is 1 at most. */
static inline int chroma_ratio(int top, int chroma, int value, int gain)
{
    int above = gained(value, gain, HR_TERM_BITS);
    int below = HR_MAX(gained(chroma, gain, HR_TERM_BITS), HR_MAX(top, 1) << HR_TERM_BITS);
    return (int)((float)(above << HR_CHROMA_RATIO_BITS) / (float)below);
}

void hr_scale_hsv_c(uint8_t *planes, size_t pitch, size_t count, hr_hsv_gains gains)
{
    for (size_t x = 0; x < count; x++) {
        int red = planes[x], green = planes[pitch + x], blue = planes[2 * pitch + x];
        int top = HR_MAX(red, HR_MAX(green, blue)), bottom = HR_MIN(red, HR_MIN(green, blue));
        int chroma = top - bottom, sixth = chroma << HR_HUE_BITS;
        int value = HR_MIN((gained(top, gains.value, 1) + 1) >> 1, 255);
        int ratio = chroma_ratio(top, chroma, value, gains.saturation);
        int hue = gained(hue_of(red, green, blue, bottom, chroma), gains.hue, HR_HUE_BITS);
        if (hue >= 6 * sixth) hue -= 6 * sixth;
        const int depths[3] = {2 * sixth - abs(hue - 3 * sixth), abs(hue - 2 * sixth) - sixth,
                               abs(hue - 4 * sixth) - sixth};
        for (int c = 0; c < 3; c++) {
            int depth = HR_MIN(HR_MAX(depths[c], 0), sixth);
            planes[c * pitch + x] = (uint8_t)HR_MAX(value - ((depth * ratio + 0x4000) >> 15), 0);
        }
    }
}

hr_scale_hsv_fn hr_choose_scale_hsv(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return hr_scale_hsv_avx2;
#elif HR_ARM
    if (cpu & HR_CPU_NEON) return hr_scale_hsv_neon;
#else
    (void)cpu;
#endif
    return hr_scale_hsv_c;
}

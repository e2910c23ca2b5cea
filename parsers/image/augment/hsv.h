/* Gains on hue, saturation and value, without a round trip through bytes of HSV. Plain C defines
 * the kernel, and every tier gives the same bytes. */
#pragma once

#include "core/base/cpu.h"

/* Frozen: the bits of fraction in a gain, in a hue or depth, in the two terms of the ratio of new
 * to old chroma, and in that ratio. The last two of a depth and a ratio add up to 15. */
enum { HR_GAIN_BITS = 15, HR_HUE_BITS = 4, HR_TERM_BITS = 6, HR_CHROMA_RATIO_BITS = 11 };

/* Each is below 2. */
typedef struct hr_hsv_gains {
    uint16_t hue, saturation, value;
} hr_hsv_gains;

/* In place, on planes of red, green and blue that lie `pitch` apart. A pitch of 0 is grey. */
typedef void (*hr_scale_hsv_fn)(uint8_t *planes, size_t pitch, size_t count, hr_hsv_gains gains);

hr_scale_hsv_fn hr_choose_scale_hsv(hr_cpu_flags cpu);

void hr_scale_hsv_c(uint8_t *planes, size_t pitch, size_t count, hr_hsv_gains gains);
void hr_scale_hsv_avx2(uint8_t *planes, size_t pitch, size_t count, hr_hsv_gains gains);
void hr_scale_hsv_neon(uint8_t *planes, size_t pitch, size_t count, hr_hsv_gains gains);

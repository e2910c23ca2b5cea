/* The arithmetic of hsv.c, in which all but the division fits 16 bits. */
#include "core/base/arm/neon.h"
#include "parsers/image/augment/hsv.h"

#if HR_ARM
#define GROUP 8

/* The upper halves of the products. */
HR_INLINE uint16x8_t gained(uint16x8_t amount, uint16_t gain, int bits)
{
    amount = vshlq_u16(amount, vdupq_n_s16((int16_t)(16 - HR_GAIN_BITS + bits)));
    return vuzp2q_u16((uint16x8_t)vmull_n_u16(vget_low_u16(amount), gain),
                      (uint16x8_t)vmull_high_n_u16(amount, gain));
}

HR_INLINE uint16x8_t quotient(uint32x4_t above, uint32x4_t below)
{
    return (uint16x8_t)vcvtq_u32_f32(vdivq_f32(vcvtq_f32_u32(above), vcvtq_f32_u32(below)));
}

HR_INLINE uint16x8_t divide(uint16x8_t above, uint16x8_t below)
{
    return vuzp1q_u16(
        quotient(vshll_n_u16(vget_low_u16(above), HR_CHROMA_RATIO_BITS),
                 vmovl_u16(vget_low_u16(below))),
        quotient(vshll_high_n_u16(above, HR_CHROMA_RATIO_BITS), vmovl_high_u16(below)));
}

HR_INLINE void scale_group(uint8_t *planes, size_t pitch, hr_hsv_gains gains)
{
    uint16x8_t red = vmovl_u8(vld1_u8(planes)), green = vmovl_u8(vld1_u8(planes + pitch));
    uint16x8_t blue = vmovl_u8(vld1_u8(planes + 2 * pitch));
    uint16x8_t top = vmaxq_u16(red, vmaxq_u16(green, blue));
    uint16x8_t bottom = vminq_u16(red, vminq_u16(green, blue));
    uint16x8_t chroma = top - bottom, sixth = chroma << HR_HUE_BITS;
    uint8x8_t value = vqrshrn_n_u16(gained(top, gains.value, 1), 1);
    uint16x8_t least = vmaxq_u16(top, vdupq_n_u16(1)) << HR_TERM_BITS;
    uint16x8_t ratio = divide(gained(vmovl_u8(value), gains.saturation, HR_TERM_BITS),
                              vmaxq_u16(gained(chroma, gains.saturation, HR_TERM_BITS), least));

    uint16x8_t from_red = chroma - red + green + blue - bottom;
    uint16x8_t hue = vbslq_u16(vcgtq_u16(blue, green), 6 * chroma - from_red, from_red);
    hue = gained(hue, gains.hue, HR_HUE_BITS);
    /* Below a whole turn, the difference wraps around to a greater number. */
    hue = vminq_u16(hue, hue - 6 * sixth);
    const uint16x8_t depths[3] = {vqsubq_u16(2 * sixth, vabdq_u16(hue, 3 * sixth)),
                                  vqsubq_u16(vabdq_u16(hue, 2 * sixth), sixth),
                                  vqsubq_u16(vabdq_u16(hue, 4 * sixth), sixth)};
    for (int c = 0; c < 3; c++) {
        int16x8_t depth = vqrdmulhq_s16((int16x8_t)vminq_u16(depths[c], sixth), (int16x8_t)ratio);
        vst1_u8(planes + c * pitch, vqsub_u8(value, vqmovun_s16(depth)));
    }
}

void hr_scale_hsv_neon(uint8_t *planes, size_t pitch, size_t count, hr_hsv_gains gains)
{
    size_t x = 0;
    for (; x + GROUP <= count; x += GROUP) scale_group(planes + x, pitch, gains);
    hr_scale_hsv_c(planes + x, pitch, count - x, gains);
}

#endif

#include "tests/arm/check.h"

#include "parsers/image/augment/hsv.h"

static uint16_t draw_gain(void)
{
    static const uint16_t edges[] = {0, 1, 1 << HR_GAIN_BITS, UINT16_MAX};
    return draw(0, 1) ? edges[draw(0, 3)] : (uint16_t)draw(0, UINT16_MAX);
}

void check_scale_hsv(void)
{
    /* These leave dark, grey and pure colours, and channels that are equal. */
    static const uint8_t masks[] = {0xFF, 0xFF, 0x03, 0x81};
    hr_scale_hsv_fn scale = hr_choose_scale_hsv(HR_CPU_NEON);
    EXPECT(scale != hr_scale_hsv_c);
    for (size_t round = 0; round < 3000; round++) {
        size_t count = round % 149, pitch = round % 7 ? count + 3 : 0, size = 2 * pitch + count;
        hr_hsv_gains gains = {draw_gain(), draw_gain(), draw_gain()};
        next_case("%zu pixels, gains %d, %d, %d", count, gains.hue, gains.saturation, gains.value);
        twins rows = guarded_twins(size);
        for (size_t i = 0; i < size; i++) ((uint8_t *)rows.c)[i] &= masks[round % 4];
        memcpy(rows.neon, rows.c, size);
        hr_scale_hsv_c(rows.c, pitch, count, gains);
        scale(rows.neon, pitch, count, gains);
        EXPECT(twins_agree(rows, size));
    }
}

#include "tests/arm/check.h"

#include "parsers/tensor/convert.h"

static void compare(hr_conversion conversion, size_t count)
{
    next_case("%zu elements from type %d to %d", count, conversion.from, conversion.to);
    hr_convert_kernel *c = hr_convert_select(&conversion, HR_CPU_C);
    hr_convert_kernel *neon = hr_convert_select(&conversion, HR_CPU_NEON);
    EXPECT(c != neon || conversion.from == conversion.to);
    const void *input = guarded(count * hr_item_size(conversion.from));
    size_t size = count * hr_item_size(conversion.to);
    twins outputs = guarded_twins(size);
    c(&conversion, outputs.c, input, count);
    neon(&conversion, outputs.neon, input, count);
    EXPECT(twins_agree(outputs, size));
}

/* Random bits include NaNs, infinities and subnormal numbers. */
void check_conversions(void)
{
    for (hr_dtype from = HR_BOOL; from <= HR_FLOAT64; from++) {
        for (size_t round = 0; round < 40; round++) {
            size_t count = round < 36 ? round : (size_t)draw(500, 1500);
            for (hr_dtype to = HR_BOOL; to <= HR_FLOAT64; to++)
                compare(hr_cast_conversion(from, to), count);
            compare(hr_scale_conversion(from, 1.0 / draw(1, 300), draw(-2, 2) * 0.3), count);
        }
    }
    for (int round = 0; round < 10; round++)
        compare(hr_cast_conversion(HR_FLOAT32, HR_FLOAT16), 100000);
}

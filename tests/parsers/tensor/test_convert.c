/* NumPy checks the plain kernel's values; these tests hold every tier, and fusing, to its bytes. */
#include "core/random/rng.h"
#include "parsers/tensor/convert.h"
#include "tests/support/cpu_sets.h"

#include <criterion/criterion.h>
#include <string.h>

enum { MOST = 600, ROOM = MOST * 8 + 64 };

typedef struct buffer {
    _Alignas(8) uint8_t bytes[ROOM];
} buffer;

static buffer random_elements(hr_rng *rng, hr_dtype dtype)
{
    buffer elements;
    for (size_t i = 0; i < ROOM; i++) elements.bytes[i] = (uint8_t)hr_rng_next(rng);
    for (size_t i = 0; i < MOST; i += 2) /* random bits alone are mostly huge or tiny */
        hr_store_number(dtype, (hr_rng_uniform(rng) - 0.5) * 600,
                        elements.bytes + 1 + i * hr_item_size(dtype));
    return elements;
}

static buffer convert(hr_conversion conversion, hr_cpu_flags cpu, const uint8_t *input,
                      size_t count)
{
    buffer output;
    memset(&output, 0xA5, sizeof output);
    hr_convert_select(&conversion, cpu)(&conversion, output.bytes, input, count);
    return output;
}

static void check_tiers(hr_conversion conversion, hr_rng *rng)
{
    static const size_t counts[] = {0, 1, 7, 16, 31, 67, MOST};
    buffer input = random_elements(rng, conversion.from);
    for (size_t i = 0; i < HR_COUNT(counts); i++) {
        buffer plain = convert(conversion, HR_CPU_C, input.bytes + 1, counts[i]);
        cr_assert_eq(plain.bytes[counts[i] * hr_item_size(conversion.to)], 0xA5);
        for (hr_cpu_flags cpu = next_cpu_set(HR_CPU_C); cpu <= hr_cpu_supported();
             cpu = next_cpu_set(cpu)) {
            buffer fast = convert(conversion, cpu, input.bytes + 1, counts[i]);
            cr_assert(memcmp(&plain, &fast, sizeof plain) == 0, "%s to %s",
                      hr_dtype_name(conversion.from), hr_dtype_name(conversion.to));
        }
    }
}

Test(convert, tiers_agree)
{
    hr_rng rng = {4};
    for (hr_dtype from = HR_BOOL; from <= HR_FLOAT64; from++) {
        for (hr_dtype to = HR_BOOL; to <= HR_FLOAT64; to++)
            check_tiers(hr_cast_conversion(from, to), &rng);
        check_tiers(hr_scale_conversion(from, 1 / 255.0, -0.5), &rng);
    }
}

static int check_join(hr_conversion first, hr_conversion second, hr_rng *rng)
{
    hr_conversion both = second;
    if (!hr_conversion_join(&first, &both)) return 0;
    buffer input = random_elements(rng, first.from);
    buffer between = convert(first, HR_CPU_C, input.bytes + 1, MOST);
    buffer apart = convert(second, HR_CPU_C, between.bytes, MOST);
    buffer joined = convert(both, hr_cpu_supported(), input.bytes + 1, MOST);
    cr_assert(memcmp(&apart, &joined, sizeof apart) == 0, "%s to %s", hr_dtype_name(first.from),
              hr_dtype_name(second.to));
    check_tiers(both, rng);
    return 1;
}

Test(convert, one_pass_gives_the_bytes_of_two)
{
    hr_rng rng = {5};
    int joins = 0;
    for (hr_dtype from = HR_BOOL; from <= HR_FLOAT64; from++) {
        hr_conversion cast = hr_cast_conversion(from, HR_FLOAT32);
        joins += check_join(cast, hr_scale_conversion(HR_FLOAT32, 1 / 255.0, 3), &rng);
        for (hr_dtype to = HR_BOOL; to <= HR_FLOAT64; to++) {
            joins += check_join(cast, hr_cast_conversion(HR_FLOAT32, to), &rng);
            joins += check_join(hr_scale_conversion(from, 0.3, 0),
                                hr_cast_conversion(HR_FLOAT32, to), &rng);
        }
    }
    cr_assert_gt(joins, 250);
}

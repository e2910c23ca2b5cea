#include "core/base/fault.h"
#include "parsers/image/augment/hsv.h"
#include "tests/parsers/image/checks.h"
#include "tests/support/cpu_sets.h"

#include <errno.h>

static uint16_t draw_gain(hr_rng *rng)
{
    static const uint16_t edges[] = {0, 1, 1 << HR_GAIN_BITS, UINT16_MAX};
    uint64_t pick = hr_rng_below(rng, 2 * HR_COUNT(edges));
    return pick < HR_COUNT(edges) ? edges[pick] : (uint16_t)hr_rng_next(rng);
}

Test(colors, every_tier_scales_hsv_as_plain_c_does)
{
    enum { PITCH = 150 };
    /* These leave dark, grey and pure colours, and channels that are equal. */
    static const uint8_t masks[] = {0xFF, 0xFF, 0x03, 0x81};
    hr_rng rng = {1};
    for (size_t round = 0; round < 3000; round++) {
        uint8_t before[3 * PITCH], wanted[3 * PITCH], got[3 * PITCH];
        for (size_t i = 0; i < sizeof before; i++) before[i] = hr_rng_next(&rng) & masks[round % 4];
        hr_hsv_gains gains;
        gains.hue = draw_gain(&rng);
        gains.saturation = draw_gain(&rng);
        gains.value = draw_gain(&rng);
        size_t count = round % (PITCH - 1), pitch = round % 7 ? PITCH : 0;
        hr_scale_hsv_c((uint8_t *)memcpy(wanted, before, sizeof before) + 1, pitch, count, gains);
        for (hr_cpu_flags cpu = next_cpu_set(HR_CPU_C); cpu <= hr_cpu_supported();
             cpu = next_cpu_set(cpu)) {
            memcpy(got, before, sizeof before);
            hr_choose_scale_hsv(cpu)(got + 1, pitch, count, gains);
            cr_assert(memcmp(got, wanted, sizeof got) == 0, "round %zu, features %#x", round, cpu);
        }
    }
}

Test(colors, bad_policies_are_refused_by_name)
{
    static const char *const cases[][2] = {
        {"rand_augment(\"augmix-m5\")", "not \"augmix\""},
        {"rand_augment(\"rand-m9-w0\")", "column 23: rand has no option 'w'"},
        {"rand_augment(\"rand-mstdinf\")", "\"mstdinf\" is no key with its value"},
        {"rand_augment(\"rand-m9-\")", "\"\" is no key with its value"},
        {"rand_augment(\"rand-m9.5\")", "m must be a whole number"},
        {"rand_augment(\"rand-m9-m8\")", "m is given twice"},
        {"rand_augment(\"rand-n101\")", "n must be from 0 to 100"},
        {"rand_augment(\"rand-tweight\")", "did you mean 'weights'"},
        {"rand_augment(\"rand-n15-t3aw\")", "n must be at most 14"},
        {"rand_augment(\"rand-m9\", 9)", "its own magnitude"},
        {"rand_augment(2, 31)", "magnitude must be from 0 to 30"},
        {"rand_augment([2])", "num_ops must be a single value"},
        {"rand_augment(rand, fill=[1, 2])", "fill has 2 values"},
        {"auto_augment(cifar)", "not \"cifar\""},
        {"auto_augment([v0])", "must be a single value"},
        {"auto_augment(\"v0-m9\")", "v0 has no option 'm'"},
        {"auto_augment(\"imagenet-mstd0.5\")", "only timm's policies take mstd"},
    };
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        chain c;
        cr_assert_eq(chain_open(&c, cases[i][0], default_settings(), 3), HR_EINVAL, "%s",
                     cases[i][0]);
        cr_expect(strstr(c.error.message, cases[i][1]), "%s: %s", cases[i][0], c.error.message);
        chain_close(&c);
    }
}

static int allocations_left;

static int fail_one_allocation(hr_fault_site site)
{
    return site == HR_FAULT_ALLOC && allocations_left-- == 0 ? ENOMEM : 0;
}

Test(colors, each_allocation_may_fail)
{
    /* With n14, every operation of the set is applied. */
    const char *text = "hsv_jitter | solarize(p=1) | rand_augment(\"rand-n14-p1-t3aw\") | "
                       "auto_augment(\"v0-mstd1\") | normalize";
    photo image = make_photo(260, 200, 3, &(hr_rng){1});
    int failures = 0;
    for (int attempt = 0; allocations_left < 0 || !attempt; attempt++) {
        chain c;
        allocations_left = attempt;
        hr_fault_hook = fail_one_allocation;
        hr_status status = chain_open(&c, text, default_settings(), 3);
        const int64_t shape[] = {image.height, image.width, 3};
        if (!status) status = chain_run(&c, photo_bytes(image), shape, 0, &(hr_value){0});
        hr_fault_hook = NULL;
        cr_assert_eq(status, allocations_left < 0 ? HR_ENOMEM : HR_OK, "%s", c.error.message);
        failures += status == HR_ENOMEM;
        chain_close(&c);
    }
    cr_assert_gt(failures, 3);
    free(image.pixels);
}

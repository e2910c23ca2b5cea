/* What files seldom reach: every width of the kernels, and pages that inflate a thousandfold. */
#include "tests/readers/parquet/file/encoders.h"
#include "tests/support/cpu_sets.h"
#include "tests/support/fixtures.h"

Test(encodings, unpacking_undoes_packing_on_every_tier)
{
    hr_rng rng = {1};
    for (int width = 0; width <= 32; width++)
        for (size_t groups = 0; groups <= 5; groups++) {
            uint64_t values[40];
            uint32_t want[48] = {0}, greatest = 0;
            for (size_t i = 0; i < 8 * groups; i++) {
                want[1 + i] = (uint32_t)(values[i] = hr_rng_below(&rng, (uint64_t)1 << width));
                greatest = HR_MAX(greatest, want[1 + i]);
            }
            hr_buf packed = {0};
            put(&packed, "\xFF", 1);
            put_packed(&packed, values, 8 * groups, width);
            put(&packed, &(uint64_t){UINT64_MAX}, 8);
            for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
                uint32_t got[48] = {0};
                cr_assert_eq(hr_unpack_for(cpu)(packed.data + 1, width, groups, got + 1), greatest);
                cr_assert_arr_eq(got, want, sizeof want, "width %d", width);
            }
            hr_buf_free(&packed);
        }
}

Test(encodings, only_values_and_not_padding_must_be_below_the_limit)
{
    /* One packed group of two bits: 0, 1, 2, 3, and nothing of the rest. */
    static const uint8_t input[2 + HR_PAD] = {3, 0xE4};
    uint32_t got[8];
    hr_runs below_3 = hr_runs_start((hr_bytes){input, 2}, 2, 3, hr_unpack_c), copy = below_3;
    cr_assert(hr_runs_read(&below_3, 3, got));
    cr_assert_arr_eq(got, ((uint32_t[]){0, 1, 2}), 3 * sizeof *got);
    cr_assert_not(hr_runs_read(&copy, 4, got));
    hr_runs any = hr_runs_start((hr_bytes){input, 2}, 2, 4, hr_unpack_c);
    cr_assert(hr_runs_read(&any, 4, got));
    cr_assert_not(hr_runs_read(&any, 1, got));
}

Test(encodings, a_page_gets_room_only_as_it_fills_it)
{
    static const uint8_t zeros[5 << 20];
    for (hr_parquet_codec codec = HR_PARQUET_SNAPPY; codec < HR_PARQUET_UNKNOWN_CODEC; codec++) {
        if (codec == HR_PARQUET_LZO) continue;
        hr_parquet_codecs codecs = {0};
        hr_buf stored = {0}, got = {0};
        hr_error err;
        put_compressed(&stored, codec, (hr_bytes){zeros, 100});
        hr_bytes input = {stored.data, stored.size};
        cr_assert_eq(hr_parquet_inflate(&codecs, codec, input, 1 << 30, &got, &err), HR_EDATA);
        assert_contains(err.message, "does not have the stated 1073741824 bytes");
        cr_assert_lt(got.capacity, 2 << 20);
        cr_assert_eq(hr_parquet_inflate(&codecs, codec, input, 99, &got, &err), HR_EDATA);

        stored.size = 0;
        put_compressed(&stored, codec, (hr_bytes){zeros, sizeof zeros});
        input = (hr_bytes){stored.data, stored.size};
        assert_ok(hr_parquet_inflate(&codecs, codec, input, sizeof zeros, &got, &err), err);
        cr_assert(got.size == sizeof zeros && memcmp(got.data, zeros, sizeof zeros) == 0);
        input.size--;
        cr_assert_eq(hr_parquet_inflate(&codecs, codec, input, sizeof zeros, &got, &err), HR_EDATA);
        hr_parquet_codecs_free(&codecs);
        hr_buf_free(&stored);
        hr_buf_free(&got);
    }
}

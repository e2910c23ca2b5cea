/* Copying a field out of many samples. */
#include "core/random/rng.h"
#include "core/step/flat.h"
#include "tests/support/cpu_sets.h"
#include "tests/support/fixtures.h"

Test(flat, every_tier_copies_and_widens_alike)
{
    enum { ROWS = 3, MOST_BYTES = 600, STRIDE = MOST_BYTES + 5, OFFSET = 3 };
    static uint8_t records[2 * ROWS][OFFSET + MOST_BYTES];
    const uint8_t *rows[2 * ROWS];
    hr_rng rng = {1};
    for (size_t row = 0; row < HR_COUNT(rows); row++) {
        for (size_t i = 0; i < sizeof *records; i++) records[row][i] = (uint8_t)hr_rng_next(&rng);
        rows[row] = records[row];
    }
    for (size_t turn = 0; turn <= 2 * (size_t)MOST_BYTES; turn++) {
        size_t size = turn / 2;
        bool is_narrow = turn % 2 && size % 8 == 0;
        uint8_t want[ROWS * STRIDE] = {0};
        for (size_t row = 0; row < ROWS; row++)
            for (size_t i = 0; i < size; i++)
                if (!is_narrow || i % 8 < 4)
                    want[1 + row * STRIDE + i] =
                        rows[row][OFFSET + (is_narrow ? i / 8 * 4 + i % 8 : i)];
        for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
            hr_flat_field from = {.rows = rows,
                                  .place = {OFFSET, is_narrow},
                                  .lead = turn % 3 ? ROWS : 0,
                                  .cpu = cpu};
            uint8_t got[sizeof want] = {0};
            hr_flat_copy(got + 1, STRIDE, &from, size, ROWS);
            if (memcmp(got, want, sizeof want) != 0) cr_assert_fail("turn %zu", turn);
        }
    }
}

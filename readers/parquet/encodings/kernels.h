/* The inner loops of Parquet's encodings. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/cpu.h"

/* Writes the `count` items of `table` that the indices name. */
typedef void hr_look_up_fn(const uint8_t *table, const uint32_t *indices, size_t count,
                           uint8_t *to);

typedef struct hr_page_kernels {
    /* Unpacks `groups` of eight values of 0 to 32 bits, lowest bit first, and returns the greatest.
     * It may read 16 bytes past the last group. */
    uint32_t (*unpack)(const uint8_t *from, int width, size_t groups, uint32_t *to);
    hr_look_up_fn *look_up[4]; /* for items of 1, 2, 4 and 8 bytes */
} hr_page_kernels;

const hr_page_kernels *hr_page_kernels_for(hr_cpu_flags cpu);
/* Plain C defines them. */
extern const hr_page_kernels hr_page_kernels_c, hr_page_kernels_avx2;
hr_look_up_fn hr_look_up_1_c, hr_look_up_2_c;

HR_INLINE void hr_look_up_each(const uint8_t *table, const uint32_t *indices, size_t count,
                               size_t size, uint8_t *to)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) memcpy(to + i * size, table + indices[i] * size, size);
}

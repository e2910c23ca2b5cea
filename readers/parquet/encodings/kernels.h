/* The inner loops of Parquet's encodings. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/cpu.h"

/* Items of 1, 2, 4 or 8 bytes, which HR_PAD readable ones follow. */
typedef struct hr_item_table {
    const uint8_t *items;
    size_t size;
    /* The same as `size`; or 2 or 4 for larger items, if their other bytes are zeros. */
    size_t stored_size;
} hr_item_table;

typedef struct hr_page_kernels {
    /* Unpacks `groups` of eight values of 0 to 32 bits, lowest bit first, and returns the greatest.
     * It may read 16 bytes past the last group. */
    uint32_t (*unpack)(const uint8_t *from, int width, size_t groups, uint32_t *to);
    /* Writes the `count` items that the indices name. */
    void (*look_up)(const hr_item_table *table, const uint32_t *indices, size_t count, uint8_t *to);
    /* Writes the low half of each value of 8 bytes. False unless all high ones are 0. */
    bool (*narrow)(const uint8_t *from, size_t count, uint8_t *to);
} hr_page_kernels;

const hr_page_kernels *hr_page_kernels_for(hr_cpu_flags cpu);
/* Plain C defines them. */
extern const hr_page_kernels hr_page_kernels_c, hr_page_kernels_avx2;

HR_INLINE void hr_look_up_each(const uint8_t *items, size_t stored_size, size_t size,
                               const uint32_t *indices, size_t count, uint8_t *to)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t item = 0;
        memcpy(&item, items + indices[i] * stored_size, stored_size);
        memcpy(to + i * size, &item, size);
    }
}

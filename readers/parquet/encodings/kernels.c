#include "readers/parquet/encodings/kernels.h"

static uint32_t unpack(const uint8_t *from, int width, size_t groups, uint32_t *to)
{
    uint32_t mask = (uint32_t)(((uint64_t)1 << width) - 1), greatest = 0;
    for (; groups; groups--, from += width, to += 8)
        for (int i = 0; i < 8; i++) {
            int bit = i * width;
            to[i] = (uint32_t)(hr_load_le64(from + (bit >> 3)) >> (bit & 7)) & mask;
            greatest = HR_MAX(greatest, to[i]);
        }
    return greatest;
}

static void look_up(const hr_item_table *table, const uint32_t *indices, size_t count, uint8_t *to)
{
    const uint8_t *items = table->items;
    if (table->size == 1)
        hr_look_up_each(items, 1, 1, indices, count, to);
    else if (table->size == 2)
        hr_look_up_each(items, 2, 2, indices, count, to);
    else if (table->size == 4 && table->stored_size == 2)
        hr_look_up_each(items, 2, 4, indices, count, to);
    else if (table->size == 4)
        hr_look_up_each(items, 4, 4, indices, count, to);
    else if (table->stored_size == 2)
        hr_look_up_each(items, 2, 8, indices, count, to);
    else if (table->stored_size == 4)
        hr_look_up_each(items, 4, 8, indices, count, to);
    else
        hr_look_up_each(items, 8, 8, indices, count, to);
}

static bool narrow(const uint8_t *from, size_t count, uint8_t *to)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = hr_load_le64(from + 8 * i);
        hr_store_le32(to + 4 * i, (uint32_t)value);
        bits |= value;
    }
    return bits <= UINT32_MAX;
}

const hr_page_kernels hr_page_kernels_c = {unpack, look_up, narrow};

const hr_page_kernels *hr_page_kernels_for(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return &hr_page_kernels_avx2;
#endif
    (void)cpu;
    return &hr_page_kernels_c;
}

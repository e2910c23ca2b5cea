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

void hr_look_up_1_c(const uint8_t *table, const uint32_t *indices, size_t count, uint8_t *to)
{
    hr_look_up_each(table, indices, count, 1, to);
}

void hr_look_up_2_c(const uint8_t *table, const uint32_t *indices, size_t count, uint8_t *to)
{
    hr_look_up_each(table, indices, count, 2, to);
}

static void look_up_4(const uint8_t *table, const uint32_t *indices, size_t count, uint8_t *to)
{
    hr_look_up_each(table, indices, count, 4, to);
}

static void look_up_8(const uint8_t *table, const uint32_t *indices, size_t count, uint8_t *to)
{
    hr_look_up_each(table, indices, count, 8, to);
}

const hr_page_kernels hr_page_kernels_c = {unpack,
                                           {hr_look_up_1_c, hr_look_up_2_c, look_up_4, look_up_8}};

const hr_page_kernels *hr_page_kernels_for(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return &hr_page_kernels_avx2;
#endif
    (void)cpu;
    return &hr_page_kernels_c;
}

#include "readers/parquet/encodings/unpack.h"

uint32_t hr_unpack_c(const uint8_t *from, int width, size_t groups, uint32_t *to)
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

hr_unpack_fn *hr_unpack_for(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return hr_unpack_avx2;
#endif
    (void)cpu;
    return hr_unpack_c;
}

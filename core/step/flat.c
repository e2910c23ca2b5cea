#include "core/step/flat.h"

#include "core/base/bytes.h"
#include "core/base/error.h"

#include <string.h>

/* In moves of `step` bytes, which `size` has at least. The last may overlap the one before it. */
HR_INLINE void copy_by(size_t step, uint8_t *to, size_t stride, hr_flat_field from, size_t size,
                       size_t count)
{
    for (size_t i = 0; i < count; i++, to += stride) {
        const uint8_t *row = from.rows[i] + from.place.offset;
        for (size_t at = 0; at + step < size; at += step) memcpy(to + at, row + at, step);
        memcpy(to + size - step, row + size - step, step);
    }
}

static void widen(uint8_t *to, size_t stride, hr_flat_field from, size_t size, size_t count)
{
    for (size_t i = 0; i < count; i++, to += stride) {
        const uint8_t *row = from.rows[i] + from.place.offset;
        for (size_t at = 0; at < size; at += 8) hr_store_le64(to + at, hr_load_le32(row + at / 2));
    }
}

#if HR_X86
#include <immintrin.h>

HR_TARGET_AVX2 HR_INLINE void move_32(uint8_t *to, const uint8_t *row, size_t at, bool is_narrow)
{
    __m256i values = is_narrow
                         ? _mm256_cvtepu32_epi64(_mm_loadu_si128((const __m128i *)(row + at / 2)))
                         : _mm256_loadu_si256((const __m256i *)(row + at));
    _mm256_storeu_si256((__m256i *)(to + at), values);
}

/* Only into the second-level cache, which can wait for many more lines at once than the first. */
HR_INLINE void prefetch_row(const uint8_t *row, size_t size)
{
    for (size_t at = 0; at < size; at += 64) __builtin_prefetch(row + at, 0, 2);
    __builtin_prefetch(row + size - 1, 0, 2);
}

/* As copy_by(), in moves of 32 bytes. */
HR_TARGET_AVX2 HR_INLINE void move_rows(uint8_t *to, size_t stride, hr_flat_field from, size_t size,
                                        size_t count, bool is_narrow)
{
    for (size_t i = 0; i < count; i++, to += stride) {
        const uint8_t *row = from.rows[i] + from.place.offset;
        if (from.lead)
            prefetch_row(from.rows[i + from.lead] + from.place.offset, is_narrow ? size / 2 : size);
        for (size_t at = 0; at + 32 < size; at += 32) move_32(to, row, at, is_narrow);
        move_32(to, row, size - 32, is_narrow);
    }
}

HR_TARGET_AVX2 static void copy_avx2(uint8_t *to, size_t stride, const hr_flat_field *from,
                                     size_t size, size_t count)
{
    if (from->place.is_narrow)
        move_rows(to, stride, *from, size, count, true);
    else
        move_rows(to, stride, *from, size, count, false);
}
#endif

void hr_flat_copy(uint8_t *to, size_t stride, const hr_flat_field *from, size_t size, size_t count)
{
#if HR_X86
    if (from->cpu & HR_CPU_AVX2 && size >= 32) {
        copy_avx2(to, stride, from, size, count);
        return;
    }
#endif
    if (from->place.is_narrow)
        widen(to, stride, *from, size, count);
    else if (size > 512)
        copy_by(size, to, stride, *from, size, count);
    else if (size >= 32)
        copy_by(32, to, stride, *from, size, count);
    else if (size >= 16)
        copy_by(16, to, stride, *from, size, count);
    else if (size >= 8)
        copy_by(8, to, stride, *from, size, count);
    else if (size >= 4)
        copy_by(4, to, stride, *from, size, count);
    else if (size)
        copy_by(1, to, stride, *from, size, count);
}

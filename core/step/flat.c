#include "core/step/flat.h"

#include "core/base/error.h"

#include <string.h>

/* In moves of `step` bytes, which `size` has at least. The last may overlap the one before it. */
HR_INLINE void copy_by(size_t step, uint8_t *to, size_t stride, hr_flat_field from, size_t size,
                       size_t count)
{
    for (size_t i = 0; i < count; i++, to += stride) {
        const uint8_t *row = from.rows[i] + from.offset;
        for (size_t at = 0; at + step < size; at += step) memcpy(to + at, row + at, step);
        memcpy(to + size - step, row + size - step, step);
    }
}

void hr_flat_copy(uint8_t *to, size_t stride, const hr_flat_field *from, size_t size, size_t count)
{
    if (size > 512)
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

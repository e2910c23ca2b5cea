#include "parsers/image/targets/pick.h"

#include <string.h>

HR_INLINE void gather(uint8_t *restrict out, const uint8_t *row, hr_mask_pick pick, ptrdiff_t right,
                      size_t bytes)
{
    for (int x = 0; x < pick.width; x++)
        memcpy(out + x * bytes, row + (pick.columns[x] - pick.place.x) * right, bytes);
}

static bool counts_up(const int *map, int count)
{
    int x = 1;
    while (x < count && map[x] == map[0] + x) x++;
    return x >= count;
}

void hr_pick_c(const hr_mask_pick *pick)
{
    size_t bytes = pick->pixel_bytes, line = pick->width * bytes;
    bool is_piece = pick->right == (ptrdiff_t)bytes && counts_up(pick->columns, pick->width);
    uint8_t *out = pick->out;
    for (int y = 0; y < pick->height; y++, out += pick->stride) {
        const uint8_t *row = pick->pixels + (pick->rows[y] - pick->place.y) * pick->down;
        /* Constant sizes make the usual loops several times faster. */
        if (is_piece)
            memcpy(out, row + (pick->columns[0] - pick->place.x) * pick->right, line);
        else if (y && pick->rows[y] == pick->rows[y - 1])
            memcpy(out, out - pick->stride, line);
        else if (bytes == 1)
            gather(out, row, *pick, pick->right, 1);
        else if (bytes == 2)
            gather(out, row, *pick, pick->right, 2);
        else
            gather(out, row, *pick, pick->right, bytes);
    }
}

hr_pick_fn *hr_pick_for(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return hr_pick_avx2;
#endif
    (void)cpu;
    return hr_pick_c;
}

/* A mask of bytes that is shrunk to no less than about half: 16 neighbouring results then come from
 * 32 neighbouring bytes, by two shuffles that are the same in every row. */
#include "parsers/image/targets/pick.h"

#if HR_X86
#include <immintrin.h>

#define GROUP 16
#define REACH (2 * GROUP)
/* So many groups are planned at a time, and then done for all rows. */
#define MOST_GROUPS 64
#define NO_BYTE 0x80

typedef struct pick_group {
    int from, to;
    uint8_t low[GROUP], high[GROUP];
} pick_group;

/* The last group overlaps the one before it, and no load leaves the row. False if the group's bytes
 * lie too far apart. */
static bool plan_group(const hr_mask_pick *pick, int x, pick_group *group)
{
    group->to = HR_MIN(x, pick->width - GROUP);
    const int *columns = pick->columns + group->to;
    int least = HR_MIN(columns[0], columns[GROUP - 1]) - pick->place.x;
    group->from = HR_MIN(least, pick->place.width - REACH);
    for (int i = 0; i < GROUP; i++) {
        int at = columns[i] - pick->place.x - group->from;
        if (at >= REACH) return false;
        group->low[i] = at < GROUP ? (uint8_t)at : NO_BYTE;
        group->high[i] = at < GROUP ? NO_BYTE : (uint8_t)(at - GROUP);
    }
    return true;
}

HR_TARGET_AVX2 HR_INLINE __m128i shuffled(const uint8_t *bytes, const uint8_t *order)
{
    return _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)bytes),
                            _mm_loadu_si128((const __m128i *)order));
}

HR_TARGET_AVX2 static void pick_groups(hr_mask_pick pick, const pick_group *groups, int count)
{
    for (int y = 0; y < pick.height; y++, pick.out += pick.stride) {
        const uint8_t *row = pick.pixels + (pick.rows[y] - pick.place.y) * pick.down;
        for (const pick_group *group = groups; group < groups + count; group++)
            _mm_storeu_si128((__m128i *)(pick.out + group->to),
                             _mm_or_si128(shuffled(row + group->from, group->low),
                                          shuffled(row + group->from + GROUP, group->high)));
    }
}

void hr_pick_avx2(const hr_mask_pick *pick)
{
    bool suits = pick->right == 1 && pick->width >= GROUP && pick->place.width >= REACH;
    for (int x = 0; suits && x < pick->width;) {
        pick_group groups[MOST_GROUPS];
        int count = 0;
        for (; suits && count < MOST_GROUPS && x < pick->width; x += GROUP)
            suits = plan_group(pick, x, &groups[count++]);
        if (suits) pick_groups(*pick, groups, count);
    }
    if (!suits) hr_pick_c(pick);
}
#endif

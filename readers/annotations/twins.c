#include "readers/annotations/twins.h"

#include <stdlib.h>
#include <xxhash.h>

uint64_t hr_object_hash(const float box[4], int64_t label)
{
    return XXH3_64bits_withSeed(box, 4 * sizeof *box, (uint64_t)label);
}

static int by_value(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

size_t hr_count_twins(uint64_t *hashes, size_t count)
{
    if (count > 1) qsort(hashes, count, sizeof *hashes, by_value);
    size_t twins = 0;
    for (size_t i = 1; i < count; i++) twins += hashes[i] == hashes[i - 1];
    return twins;
}

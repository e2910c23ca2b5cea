/* Fits items into few bins of one size, in time that is linear in their number and lengths.
 *
 * Frozen: the rows of pack=whole depend on every choice here. A bin begins with the longest item
 * that is left, and then takes the longest that fits, again and again. Where two more could fill
 * it, a few pairs are tried first. Of equally long items, the earliest goes first. */
#pragma once

#include "core/base/buf.h"

#define HR_NO_ITEM UINT32_MAX

typedef struct hr_bin_item {
    int32_t length; /* from 1 to the size of a bin */
    uint32_t next;  /* in its bin, or HR_NO_ITEM */
    int32_t filled; /* for the first of a bin, the lengths of all its items; else 0 */
} hr_bin_item;

/* Memory that is used again. Zeroed is empty. */
typedef struct hr_bin_packer {
    hr_buf heads;   /* of uint32_t, by length: the first item of that length that is left */
    hr_buf lengths; /* of uint64_t: a bit for each length of which an item is left */
} hr_bin_packer;

/* Sets `next` and `filled` of each item. Returns the number of bins, or -1 when out of memory, as
 * with more items than `next` can number. */
int64_t hr_pack_bins(hr_bin_packer *packer, hr_bin_item *items, size_t count, int64_t bin_size);
void hr_bin_packer_free(hr_bin_packer *packer);

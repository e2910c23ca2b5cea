/* Looks bytes up in the table of an hr_expansion. The index is a pixel: `channels` bytes. */
#pragma once

#include "core/device/kernel.h"

typedef struct hr_expand_args {
    const uint8_t *in;
    const void *table;
    void *out;
    int64_t plane; /* pixels in one channel of a sample; 1 keeps the channels last */
    int channels;
    int item_size;
} hr_expand_args;

HR_KERNEL(hr_expand, hr_expand_args, args, pixel)
{
    const uint8_t *in = args->in + pixel * args->channels;
    int64_t within = pixel % args->plane;
    int64_t to = (pixel - within) * args->channels + within;
    for (int channel = 0; channel < args->channels; channel++, to += args->plane) {
        int from = channel * 256 + in[channel];
        switch (args->item_size) {
        case 2: ((uint16_t *)args->out)[to] = ((const uint16_t *)args->table)[from]; break;
        case 4: ((uint32_t *)args->out)[to] = ((const uint32_t *)args->table)[from]; break;
        default: ((uint64_t *)args->out)[to] = ((const uint64_t *)args->table)[from]; break;
        }
    }
}

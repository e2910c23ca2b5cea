/* A conversion of bytes that a chain leaves to the device, so that fewer cross the bus.
 *
 * It is a table, which the parser fills by its own arithmetic. So the device computes nothing, and
 * its values are the CPU's to the last bit. */
#pragma once

#include "core/tensor/dtype.h"

typedef struct hr_expansion {
    const char *field; /* uint8 on the host */
    hr_dtype dtype;    /* on the device */
    int channels;      /* the size of the last dimension, or 1 if all elements share a table */
    bool planar;       /* [N, ..., C] becomes [N, C, ...] */
    void *table;       /* [channels][256] of `dtype` */
} hr_expansion;

/* 0 to 255, the input from which a table is made. */
typedef struct hr_byte_values {
    uint8_t at[256];
} hr_byte_values;

static inline hr_byte_values hr_every_byte(void)
{
    hr_byte_values values;
    for (int i = 0; i < 256; i++) values.at[i] = (uint8_t)i;
    return values;
}

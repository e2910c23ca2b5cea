/* Thrift and the deltas store 0, -1, 1, -2 and so on as 0, 1, 2, 3. */
#pragma once

#include <stdint.h>

/* The number, in two's complement. */
static inline uint64_t hr_unzigzag(uint64_t stored)
{
    return stored >> 1 ^ -(stored & 1);
}

/* The state of ops that combine two tensors element by element. */
#pragma once

#include "ops/common/broadcast.h"

typedef struct hr_elementwise {
    int64_t axis;
    int small; /* the input that is broadcast, if either is: 0 for X, 1 for Y */
    hr_broadcast walk;
} hr_elementwise;

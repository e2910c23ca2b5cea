/* The controls of a stand-in for libcuda, which does all work at once on the CPU and refuses calls
 * that the driver's documentation forbids. It has two GPUs. It shows that our calls are well
 * formed, and nothing about a real GPU. */
#pragma once

#include <stdatomic.h>

typedef struct mock_cuda_controls {
    _Atomic(const char *) failing; /* a function, such as "cuMemAlloc_v2" */
    atomic_int failure;            /* its result */
    atomic_int live;               /* allocations, streams and events */
    atomic_int modules, last_gpu;  /* loaded; of the last call that needs a context */
    atomic_int refused;            /* calls */
} mock_cuda_controls;

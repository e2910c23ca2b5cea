/* The controls of a stand-in for libcuda, which refuses calls that the driver's documentation
 * forbids. It has two GPUs, and does all work at once on the CPU, but for late reads. It shows that
 * our calls keep the driver's rules, and nothing about a real GPU. stand_in.py mirrors this file.
 */
#pragma once

#include <cuda.h>
#include <stdatomic.h>
#include <stddef.h>

typedef struct mock_cuda_controls {
    _Atomic(const char *) failing; /* a function, such as "cuMemAlloc_v2" */
    atomic_int failure;            /* its result */
    atomic_int version;            /* of the driver, such as 12020 */
    atomic_int architecture;       /* of the GPUs, such as 75 */
    atomic_int live;               /* allocations and events */
    atomic_int streams;            /* that have not been destroyed */
    atomic_int modules, last_gpu;  /* loaded; of the last call that needs a context */
    atomic_int refused;            /* calls */
    atomic_int started;            /* a bit for each GPU that has a context */
    atomic_int allocations;        /* made on a GPU */
    atomic_int bytes_to_host;
} mock_cuda_controls;

/* Queues a read on a stream of the current context. It runs as late as the driver may leave it:
 * when something waits for it, or frees memory. */
void mock_cuda_read_late(CUstream stream, const void *memory, size_t size);
/* Runs all that are left, and tells how many so far have found other bytes than when queued. */
int mock_cuda_torn_reads(void);

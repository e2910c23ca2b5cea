/* Device kernels, written once for nvcc and for the C compiler.
 *
 * A kernel is a function of a struct of arguments and an index, which runs for every index below a
 * count, in any order. Its body is in a header:
 *
 *     typedef struct relu_args { const float *in; float *out; } relu_args;
 *     HR_KERNEL(relu, relu_args, args, index) { args->out[index] = ...; }
 *
 * NAME.cu includes that header, and if `have_cuda`, meson.build adds
 * `cuda_image.process('NAME.cu')` to the sources. One C file includes it too, and describes the
 * kernel:
 *
 *     HR_DECLARE_IMAGE(NAME);
 *     static const hr_kernel relu_kernel = HR_KERNEL_INIT(relu, NAME); */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__

#define HR_KERNEL_HELPER static __device__ inline
#define HR_KERNEL(name, type, args, index)                                            \
    HR_KERNEL_HELPER void name##_at(const type *args, int64_t index);                 \
    extern "C" __global__ void name(const type arguments, int64_t count)              \
    {                                                                                 \
        int64_t stride = (int64_t)gridDim.x * blockDim.x;                             \
        for (int64_t at = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; at < count; \
             at += stride)                                                            \
            name##_at(&arguments, at);                                                \
    }                                                                                 \
    HR_KERNEL_HELPER void name##_at(const type *args, int64_t index)

#else

#define HR_KERNEL_HELPER static inline
#define HR_KERNEL(name, type, args, index)                                  \
    enum { name##_args_size = sizeof(type) };                               \
    HR_KERNEL_HELPER void name##_at(const type *args, int64_t index);       \
    static inline void name##_emulate(const void *arguments, int64_t count) \
    {                                                                       \
        for (int64_t at = 0; at < count; at++) name##_at(arguments, at);    \
    }                                                                       \
    HR_KERNEL_HELPER void name##_at(const type *args, int64_t index)

typedef struct hr_kernel {
    const char *name;
    const void *image; /* the PTX that holds it; NULL in a build without CUDA */
    size_t args_size;
    void (*emulate)(const void *args, int64_t count); /* the same work in plain C */
} hr_kernel;

#define HR_DECLARE_IMAGE(file) extern const unsigned char hr_##file##_image[]
#ifdef HR_CUDA
#define HR_IMAGE(file) hr_##file##_image
#else
#define HR_IMAGE(file) NULL
#endif
#define HR_KERNEL_INIT(name, file)                              \
    {                                                           \
#name, HR_IMAGE(file), name##_args_size, name##_emulate \
    }

#endif

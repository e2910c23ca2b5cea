#include "parsers/image/jpeg/kernels.h"

#if HR_X86
#define VECTOR_BITS 512
#include "parsers/image/jpeg/x86/pixels.h"

void hr_jpeg_kernels_add_avx512(hr_jpeg_kernels *kernels)
{
    kernels->inverse_dct = inverse_dct;
    kernels->widen = widen;
    kernels->to_rgb = to_rgb;
}
#endif

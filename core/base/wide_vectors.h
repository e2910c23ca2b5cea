/* Some libraries return from AVX code with the upper halves of the vector registers still in use.
 * SSE code that runs next, such as libwebp's or the compiler's own, then depends on them and slows
 * down. xxHash's dispatcher and ISA-L do that. */
#pragma once

/* Call it after such a library. */
static inline void hr_clear_wide_vectors(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx")) __asm__ volatile("vzeroupper" ::: "memory");
#endif
}

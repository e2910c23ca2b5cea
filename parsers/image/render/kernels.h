/* The loops over lines of pixels. Plain C defines each one, and every tier gives the same bytes. */
#pragma once

#include "core/base/cpu.h"
#include "core/tensor/dtype.h"
#include "parsers/image/render/slant.h"

/* Element i becomes `byte * scale[i % 3] + bias[i % 3]`, rounded to float32 after each operation.
 * The three values repeat, so that a vector can be loaded at any phase: 16 floats from up to 2 on.
 */
typedef struct hr_affine {
    float scale[18];
    float bias[18];
} hr_affine;

typedef struct hr_render hr_render;
typedef struct hr_sweep_plan hr_sweep_plan;

/* Unless it says otherwise, a kernel touches nothing past the ends of its lines. */
typedef struct hr_image_kernels {
    /* These fit a filter for use, the first by setting its `across`. False when out of memory. */
    bool (*prepare_across)(hr_filter *filter, hr_arena *arena);
    bool (*prepare_down)(hr_filter *filter, hr_arena *arena);
    /* Output line `y` from the lines of its taps, which are filled up to a multiple of 4 with any
     * line. `count` is a multiple of 64. */
    void (*down)(const hr_filter *filter, int y, uint8_t *out, const uint8_t *const *in,
                 size_t count);
    /* RGB pixels to three planes, `pitch` apart, and back. A pitch of 0 merges grey into RGB. */
    void (*split)(uint8_t *planes, size_t pitch, const uint8_t *pixels, size_t count);
    void (*merge)(uint8_t *pixels, const uint8_t *planes, size_t pitch, size_t count);
    void (*reverse)(uint8_t *out, const uint8_t *in, size_t count);
    /* As hr_slant_rgb(). */
    void (*slant)(uint8_t *planes, size_t pitch, const hr_slant *line, size_t count);
    /* To float32, float16 or bfloat16. `bypass_cache` needs a line of whole, aligned 64-byte
     * pieces, and fence() after the last. */
    void (*to_float)(void *out, hr_dtype dtype, const uint8_t *in, size_t count,
                     const hr_affine *affine, bool bypass_cache);
    void (*fence)(void);
    /* Each byte becomes `base + factor * (byte - base)`, cut to a whole level. */
    void (*blend)(uint8_t *restrict bytes, const uint8_t *restrict base, size_t count,
                  float factor);
    /* Optional: resampling and storing at once, for bilinear RGB that shrinks by 2 at most. sweep()
     * takes the render's strip to its target, and counts the rows. The plan is NULL when out of
     * memory.
     */
    hr_sweep_plan *(*plan_sweep)(const hr_scaling *across, const hr_scaling *down, bool mirrored,
                                 hr_arena *arena);
    void (*sweep)(hr_render *render);
} hr_image_kernels;

void hr_image_kernels_init(hr_image_kernels *kernels, hr_cpu_flags cpu);

/* For the tiers, each of which overwrites entries of the one below and leaves it their tails. */
extern const hr_image_kernels hr_image_kernels_c;
void hr_image_kernels_add_avx2(hr_image_kernels *kernels);
void hr_image_kernels_add_resampling_avx2(hr_image_kernels *kernels);
void hr_image_kernels_add_avx512(hr_image_kernels *kernels);
void hr_image_kernels_add_vbmi(hr_image_kernels *kernels);
void hr_image_kernels_add_sweep(hr_image_kernels *kernels);
void hr_image_kernels_add_neon(hr_image_kernels *kernels);
bool hr_prepare_across_avx2(hr_filter *filter, hr_arena *arena);
/* to_float() for the elements from `first` on. */
void hr_to_float_from(size_t first, void *out, hr_dtype dtype, const uint8_t *in, size_t count,
                      const hr_affine *affine);

/* Each tier compiles this for its own vectors. A factor is at most 100, so 16 bits hold the value.
 */
static inline void hr_blend(uint8_t *restrict bytes, const uint8_t *restrict base, size_t count,
                            float factor)
{
    for (size_t i = 0; i < count; i++) {
        int16_t value = (int16_t)(int32_t)((float)base[i] + factor * (float)(bytes[i] - base[i]));
        value = HR_MAX(value, 0);
        bytes[i] = (uint8_t)HR_MIN(value, 255);
    }
}

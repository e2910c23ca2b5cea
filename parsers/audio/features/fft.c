#include "parsers/audio/features/fft.h"

#include "core/math/elementary.h"

/* exp(-2 pi i * part / whole) */
static hr_twiddle twiddle_of(size_t part, size_t whole)
{
    hr_angle angle = hr_angle_of(-360.0 * (double)part / (double)whole);
    return (hr_twiddle){(float)angle.cosine, (float)angle.sine};
}

/* Frozen: other radices would round differently. None leaves a block of 2. */
static size_t radix_for(size_t block)
{
    if (block % 5 == 0) return 5;
    return block == 4 || block == 16 ? 4 : 8;
}

static bool add_pass(hr_fft *fft, size_t block, hr_arena *arena)
{
    size_t radix = radix_for(block), stride = block / radix;
    hr_twiddle *twiddles = hr_arena_calloc(arena, block, sizeof *twiddles);
    if (!twiddles) return false;
    for (size_t i = 0; i < block; i++) twiddles[i] = twiddle_of(i / radix * (i % radix), block);
    fft->passes[fft->pass_count++] = (hr_fft_pass){radix, stride, twiddles};
    return true;
}

/* Each pass sorts the frequencies of a block by their lowest digit. */
static uint32_t place_of(const hr_fft *fft, size_t frequency)
{
    size_t place = 0;
    for (const hr_fft_pass *pass = fft->passes; pass < fft->passes + fft->pass_count; pass++) {
        place += frequency % pass->radix * pass->stride;
        frequency /= pass->radix;
    }
    return (uint32_t)place;
}

bool hr_fft_init(hr_fft *fft, size_t points, hr_arena *arena)
{
    size_t pairs = points / 2;
    *fft = (hr_fft){.pairs = pairs};
    for (size_t block = pairs; block > 1; block /= radix_for(block))
        if (!add_pass(fft, block, arena)) return false;
    hr_fft_mirror *mirrors = hr_arena_calloc(arena, pairs / 2 + 1, sizeof *mirrors);
    if (!mirrors) return false;
    for (size_t k = 0; k <= pairs / 2; k++) {
        /* The quarter turn is the division by i that the odd samples' spectrum needs. */
        mirrors[k] = (hr_fft_mirror){place_of(fft, k), place_of(fft, pairs - k),
                                     twiddle_of(k + points / 4, points)};
    }
    fft->mirrors = mirrors;
    return true;
}

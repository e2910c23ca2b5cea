#include "parsers/image/render/slant.h"

#include "core/base/error.h"

#define ONE (1 << HR_SLANT_WEIGHT_BITS)
/* The first three powers of a phase, in the units of a weight. */
#define D1(p) ((p) << (HR_SLANT_WEIGHT_BITS - HR_SLANT_PHASE_BITS))
#define D2(p) (((p)*D1(p) + 512) >> HR_SLANT_PHASE_BITS)
#define D3(p) (((p)*D2(p) + 512) >> HR_SLANT_PHASE_BITS)

#define BILINEAR(p) {ONE - D1(p), D1(p)},
/* The cubic of Pillow's `transform`, which is sharper than that of its `resize`. */
#define BICUBIC(p) \
    {2 * D2(p) - D1(p) - D3(p), ONE - 2 * D2(p) + D3(p), D1(p) + D2(p) - D3(p), D3(p) - D2(p)},

#define ROWS_4(row, p) row(p) row((p) + 1) row((p) + 2) row((p) + 3)
#define ROWS_16(row, p) \
    ROWS_4(row, p) ROWS_4(row, (p) + 4) ROWS_4(row, (p) + 8) ROWS_4(row, (p) + 12)
#define ROWS_64(row, p) \
    ROWS_16(row, p) ROWS_16(row, (p) + 16) ROWS_16(row, (p) + 32) ROWS_16(row, (p) + 48)
#define ROWS_256(row, p) \
    ROWS_64(row, p) ROWS_64(row, (p) + 64) ROWS_64(row, (p) + 128) ROWS_64(row, (p) + 192)
#define ROWS_1024(row) ROWS_256(row, 0) ROWS_256(row, 256) ROWS_256(row, 512) ROWS_256(row, 768)

const hr_slant_weights hr_bilinear_weights = {ROWS_1024(BILINEAR)};
const hr_slant_weights hr_bicubic_weights = {ROWS_1024(BICUBIC)};

/* The fraction of a level is cut off, as Pillow does. */
HR_INLINE uint8_t weigh(const hr_slant *line, const uint8_t *first, size_t channels, size_t taps)
{
    const hr_slant_weights *weights = taps == 2 ? &hr_bilinear_weights : &hr_bicubic_weights;
    const int16_t *across = (*weights)[hr_slant_phase(line->x)];
    const int16_t *down = (*weights)[hr_slant_phase(line->y)];
    int32_t total = 0;
    for (size_t row = 0; row < taps; row++) {
        int32_t sum = 0;
        for (size_t t = 0; t < taps; t++)
            sum += across[t] * first[row * line->stride + t * channels];
        total += down[row] * (sum >> HR_SLANT_DROPPED_BITS);
    }
    total >>= HR_SLANT_FINAL_BITS;
    return (uint8_t)(total < 0 ? 0 : total > 255 ? 255 : total);
}

HR_INLINE void sample(uint8_t *planes, size_t pitch, hr_slant line, size_t count, size_t channels,
                      size_t taps)
{
    for (size_t i = 0; i < count; i++, line.x += line.x_step, line.y += line.y_step) {
        const uint8_t *first = hr_slant_first_tap(&line, channels);
        for (size_t c = 0; c < channels; c++)
            planes[c * pitch + i] = taps == 1 ? first[c] : weigh(&line, first + c, channels, taps);
    }
}

/* Constant counts make the loops several times faster. */
HR_INLINE void sample_channels(uint8_t *planes, size_t pitch, const hr_slant *line, size_t count,
                               size_t channels)
{
    switch (line->interpolation) {
    case HR_NEAREST: sample(planes, pitch, *line, count, channels, 1); break;
    case HR_BILINEAR: sample(planes, pitch, *line, count, channels, 2); break;
    default: sample(planes, pitch, *line, count, channels, 4);
    }
}

void hr_slant_rgb(uint8_t *planes, size_t pitch, const hr_slant *line, size_t count)
{
    sample_channels(planes, pitch, line, count, 3);
}

void hr_slant_grey(uint8_t *plane, const hr_slant *line, size_t count)
{
    sample_channels(plane, 0, line, count, 1);
}

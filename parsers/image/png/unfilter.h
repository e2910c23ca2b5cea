/* Undoes PNG's filters, and sorts the bytes into planes. A filter predicts each byte from the same
 * byte of other pixels, so alpha and the low halves of 16-bit samples need not be computed. */
#pragma once

#include "core/base/cpu.h"

enum { HR_FILTER_NONE, HR_FILTER_SUB, HR_FILTER_UP, HR_FILTER_AVERAGE, HR_FILTER_PAETH };

#define HR_BAND_ROWS 32
/* A kernel may read so many bytes before and after the filtered rows. */
#define HR_FILTERED_MARGIN 512
/* It may read and write so many before and after each line of the output. */
#define HR_LINE_MARGIN 64

/* Neighbouring rows, from their left ends. */
typedef struct hr_png_band {
    const uint8_t *filtered; /* each row starts with a valid filter type */
    size_t stride;
    int rows;                     /* 1 to HR_BAND_ROWS */
    size_t count;                 /* of pixels; a byte of packed ones counts as one */
    int pixel_bytes;              /* 1 to 8 */
    int first_byte, sample_bytes; /* plane c gets byte `first_byte + c * sample_bytes` of a pixel */
    int planes;                   /* 1 or 3 */
    /* Row -1 holds the row above the band. Row `rows` may be overwritten with anything. */
    uint8_t *lines;
    size_t pitch;
} hr_png_band;

static inline uint8_t *hr_band_line(const hr_png_band *band, int row, int plane)
{
    return band->lines + (row * band->planes + plane) * (ptrdiff_t)band->pitch;
}

typedef void hr_unfilter_fn(const hr_png_band *band);

hr_unfilter_fn *hr_unfilter_for(hr_cpu_flags cpu);
/* Plain C defines it. */
hr_unfilter_fn hr_unfilter_c, hr_unfilter_avx2;

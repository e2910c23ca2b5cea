/* Kernels that cut a line into cells, and read the plainest numbers in them. All text is followed
 * by HR_PAD readable bytes, and is shorter than 4 GiB. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/cpu.h"
#include "core/base/span.h"

/* A kernel may read and write so many spans more than it was asked for. */
#define HR_SPAN_SLACK 80
/* The most cells that a number kernel takes at once. */
#define HR_SCAN_GROUP 64

/* Of cells in ascending order, reads each that is short and plain, and returns a bit for each that
 * it leaves to the caller. Which those are may depend on the kernel. An empty cell gives 0 if
 * `empty_is_zero`. */
typedef uint64_t hr_number_kernel(const uint8_t *text, const hr_span *cells, size_t count,
                                  void *output, uint8_t point, bool empty_is_zero);

typedef struct hr_scan {
    /* The cells between separators, at least one. It may stop once there are more than `most`.
     * `*quoted` tells whether it met a double quote. */
    size_t (*cells)(hr_bytes line, uint8_t separator, hr_span *cells, size_t most, bool *quoted);
    /* The runs of bytes other than ASCII white space, of which there are at most size / 2 + 1. */
    size_t (*words)(hr_bytes line, hr_span *words);
    hr_number_kernel *int64s;
    /* Correctly rounded, and none above 2^24 unless it has an exponent. */
    hr_number_kernel *float32s;
    /* Hexadecimal digits, as int64. */
    hr_number_kernel *hexadecimals;
} hr_scan;

extern const hr_scan hr_scan_c;

const hr_scan *hr_scan_select(hr_cpu_flags cpu);

#if HR_X86
/* For a byte shuffle: a byte is white space if it equals the entry for its low four bits, since the
 * six (0x20, and 0x09 to 0x0D) all differ in those. Bytes from 0x80 on look up 0. */
#define HR_SPACES_BY_NIBBLE ' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', '\v', '\f', '\r', 0, 0

/* With AVX2, a second try at the float32 cells that a kernel has `left`: those of up to 32
 * characters, perhaps with an exponent such as e-05. Returns what is still left. */
uint64_t hr_scan_long_floats(const uint8_t *text, const hr_span *cells, size_t count, uint64_t left,
                             float *output, uint8_t point);

extern const hr_scan hr_scan_avx2, hr_scan_vbmi;
#elif HR_ARM
extern const hr_scan hr_scan_neon;
#endif

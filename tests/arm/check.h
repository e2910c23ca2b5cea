/* Holds each NEON kernel to its plain C twin, on seeded inputs. Criterion is not used, so that the
 * program links statically and needs nothing but qemu. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/random/rng.h"

/* Each check starts this from the same seed. */
extern hr_rng rng;

/* From `least` to `most`, both included. */
static inline int draw(int least, int most)
{
    return least + (int)hr_rng_below(&rng, (uint64_t)(most - least) + 1);
}

/* Random bytes, after which any access faults. They last until the next call of next_case(). */
void *guarded(size_t size);

/* Room for the outputs of both kernels, with the same random bytes in and before it. */
typedef struct twins {
    void *c, *neon;
} twins;

twins guarded_twins(size_t size);
/* Whether the first `size` bytes are the same, and a few bytes before them too. */
bool twins_agree(twins outputs, size_t size);

/* Takes back the buffers, and says what a failure would be about. */
HR_PRINTF(1, 2) void next_case(const char *format, ...);

/* Ends the program, with the case and the condition, unless that holds. */
#define EXPECT(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
_Noreturn void fail(const char *file, int line, const char *condition);

void check_line_ends(void);
void check_cells_and_words(void);
void check_numbers(void);
void check_long_floats(void);
void check_patterns(void);
void check_conversions(void);
void check_across(void);
void check_down(void);
void check_reverse(void);
void check_to_float(void);
void check_scale_hsv(void);
void check_unstuff(void);
void check_inverse_dct(void);
void check_widen(void);
void check_to_rgb(void);
void check_features(void);

/* The Huffman codes of a progressive scan. Unlike a baseline scan's, they can end many blocks. */
#pragma once

#include "parsers/image/jpeg/huffman.h"

/* A file has about ten tables, which take turns in the first-level cache. */
#define HR_CODE_QUICK_BITS 9
/* A table is filled eight entries at a time, and so a little past its end. */
#define HR_CODE_ENTRIES ((1 << HR_CODE_QUICK_BITS) + 8)

/* In place of a number of zeros. Either leads past the last coefficient from anywhere. */
enum { HR_END_OF_BAND = 64, HR_INVALID_CODE = 65 };

/* A code and the value after it. The value of HR_END_OF_BAND is how many blocks it ends. */
typedef struct hr_code {
    uint8_t bits;    /* of both together; 31 at most */
    uint8_t zeros;   /* before the value. A run of 16 counts as 15 and the value 0 */
    uint16_t excess; /* of those bits, as a number, over the value */
} hr_code;

typedef struct hr_codes {
    /* The members of hr_code, by the next bits. Apart, each takes one load and no arithmetic.
     * `bits` is 0 where code and sign are longer. */
    uint8_t bits[HR_CODE_ENTRIES], zeros[HR_CODE_ENTRIES];
    uint16_t excess[HR_CODE_ENTRIES];

    int most_value_bits;
    hr_huffman huffman;
} hr_codes;

/* The code of a larger value is invalid. False if libjpeg would refuse the definition. */
bool hr_codes_init(hr_codes *codes, bool is_ac, const uint8_t *definition, int most_value_bits);
__attribute__((cold, pure)) hr_code hr_codes_search(const hr_codes *codes, uint64_t bits);

/* The value of the code that `bits` start with. */
static inline int16_t hr_code_value(hr_code code, uint64_t bits)
{
    return (int16_t)((bits >> (-code.bits & 63)) - code.excess);
}

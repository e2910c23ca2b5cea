/* A JPEG's Huffman tables, in the forms that its decoders look codes up in. */
#pragma once

#include "core/base/bytes.h"

/* What a code and the value after it do to a block. */
typedef struct hr_jpeg_symbol {
    uint8_t bits;    /* of both together; 31 at most */
    uint8_t advance; /* in coefficients, the value's own included; or one of those below */
    uint8_t value_bits;
    uint8_t unused;
} hr_jpeg_symbol;

/* A symbol whose value has a known sign. From the lowest byte: `bits`, `advance`, and the 16 bits
 * to add to those of code and value, to leave the signed value. */
typedef uint32_t hr_signed_symbol;

/* From any coefficient, the first leads to between 65 and 127, and the second beyond that. */
enum { HR_BAD_CODE = 64, HR_END_OF_BLOCK = 128 };

#define HR_QUICK_BITS 11
#define HR_SLOTS 128
#define HR_PIECES 4

/* A table that fits in vector registers. Longer codes have larger numbers, so the next 16 bits give
 * a slot as the largest `(bits >> shift) - offset` of a few pieces, each finer than the last. The
 * last slot does nothing. */
typedef struct hr_slot_table {
    _Alignas(64) uint8_t bits[HR_SLOTS];
    uint8_t advance[HR_SLOTS];
    uint8_t spare_bits[HR_SLOTS]; /* 16, less the code's length */
    uint16_t shift[HR_PIECES], offset[HR_PIECES];
    /* The rarest codes may have no slot: those from this one on, with at least so many bits. */
    uint16_t first_missing, missing_length;
} hr_slot_table;

typedef struct hr_huffman {
    bool is_ac;
    /* By length: the first 16 bits past its codes, and what to add to a code for its rank. */
    uint32_t limit[17];
    int32_t to_rank[17];
    const uint8_t *meanings; /* by rank */

    /* Each of these is filled on request. */
    hr_signed_symbol quick[1 << HR_QUICK_BITS]; /* zero where code and sign take more bits */
    hr_slot_table slots;
} hr_huffman;

/* From the 16 counts of a DHT segment and the bytes after them. False if libjpeg would refuse. */
bool hr_huffman_init(hr_huffman *table, bool is_ac, const uint8_t *definition);
void hr_huffman_fill_quick(hr_huffman *table);
/* For a table of `count` slots, at most HR_SLOTS, and codes of up to `most_bits`. Returns how many
 * slots have a symbol. */
int hr_huffman_fill_slots(hr_huffman *table, int count, int most_bits);

/* The symbol of a code of that length, which `code` holds at the top of 16 bits. */
static inline hr_jpeg_symbol hr_huffman_symbol(const hr_huffman *table, uint32_t code, int length)
{
    int meaning = table->meanings[(int)(code >> (16 - length)) + table->to_rank[length]];
    int value_bits = meaning & 15, zeros = meaning >> 4;
    bool ends = table->is_ac && !value_bits && zeros != 15;
    return (hr_jpeg_symbol){(uint8_t)(length + value_bits), ends ? HR_END_OF_BLOCK : zeros + 1,
                            (uint8_t)value_bits, 0};
}

/* The symbol that 16 bits start with, whose code is known to have `length` bits or more. */
static inline hr_jpeg_symbol hr_huffman_search(const hr_huffman *table, uint32_t code, int length)
{
    if (code >= table->limit[16]) return (hr_jpeg_symbol){16, HR_BAD_CODE, 0, 0};
    while (code >= table->limit[length]) length++;
    return hr_huffman_symbol(table, code, length);
}

/* The coded data from a position on, from the top: at least 57 bits. */
static inline uint64_t hr_peek_bits(const uint8_t *coded, size_t position)
{
    return hr_load_be64(coded + position / 8) << position % 8;
}

/* The symbol that `bits` start with, whose code is known to have `length` bits or more. */
hr_signed_symbol hr_huffman_decode_from(const hr_huffman *table, uint64_t bits, int length);

/* The symbol that `bits` start with. Needs the quick table. */
static inline hr_signed_symbol hr_huffman_decode(const hr_huffman *table, uint64_t bits)
{
    hr_signed_symbol symbol = table->quick[bits >> (64 - HR_QUICK_BITS)];
    return __builtin_expect(symbol != 0, 1) ? symbol
                                            : hr_huffman_decode_from(table, bits, HR_QUICK_BITS);
}

/* The value of the symbol that `bits` start with. */
static inline int16_t hr_symbol_value(hr_signed_symbol symbol, uint64_t bits)
{
    return (int16_t)((bits >> (-symbol & 63)) + (symbol >> 16));
}

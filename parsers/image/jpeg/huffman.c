#include "parsers/image/jpeg/huffman.h"

#include "core/base/error.h"

bool hr_huffman_init(hr_huffman *table, bool is_ac, const uint8_t *definition)
{
    table->is_ac = is_ac;
    table->meanings = definition + 16;
    table->limit[0] = 0;
    int code = 0, rank = 0;
    for (int length = 1; length <= 16; length++, code *= 2) {
        table->to_rank[length] = rank - code;
        code += definition[length - 1];
        rank += definition[length - 1];
        if (code >= 1 << length) return false;
        table->limit[length] = (uint32_t)code << (16 - length);
    }
    for (int i = 0; !is_ac && i < rank; i++)
        if (table->meanings[i] > 15) return false;
    return true;
}

/* `bits` start with its code. A value whose first bit is 0 is negative. */
static inline hr_signed_symbol with_sign(hr_jpeg_symbol symbol, uint32_t bits)
{
    uint32_t all = bits >> (32 - symbol.bits), mask = (1u << symbol.value_bits) - 1;
    uint32_t excess = (all & ~mask) + ((all & mask) <= mask / 2 ? mask : 0);
    return -excess << 16 | (uint32_t)symbol.advance << 8 | symbol.bits;
}

void hr_huffman_fill_quick(hr_huffman *table)
{
    hr_signed_symbol *entry = table->quick, *end = entry + HR_COUNT(table->quick);
    uint32_t code = 0;
    for (int length = 1; length < HR_QUICK_BITS; length++) {
        int count = 1 << (HR_QUICK_BITS - length - 1);
        for (; code < table->limit[length]; code += 1 << (15 - length), entry += count) {
            hr_signed_symbol symbol = with_sign(hr_huffman_symbol(table, code, length), code << 16);
            for (int i = 0; i < count; i++) entry[i] = symbol;
        }
    }
    memset(entry, 0, (size_t)(end - entry) * sizeof *entry);
}

hr_signed_symbol hr_huffman_decode_from(const hr_huffman *table, uint64_t bits, int length)
{
    hr_jpeg_symbol symbol = hr_huffman_search(table, (uint32_t)(bits >> 48), length);
    return with_sign(symbol, (uint32_t)(bits >> 32));
}

/* The slots that a piece needs for the codes longer than `from` bits, up to `to` bits. */
static int piece_slots(const hr_huffman *table, int from, int to)
{
    return (int)((table->limit[to] - table->limit[from]) >> (16 - to));
}

/* Picks each piece's longest code, so that as little as possible lies beyond the slots. */
static void choose_pieces(const hr_huffman *table, int count, int most_bits, int longest[HR_PIECES])
{
    /* Candidates are packed into one number, with lengths in five bits each below the score, so
     * that the least or greatest brings its lengths along. */
    int fewest[HR_PIECES][17], previous[HR_PIECES][17];
    for (int to = 1; to <= 16; to++) fewest[0][to] = piece_slots(table, 0, to);
    for (int piece = 1; piece < HR_PIECES - 1; piece++) {
        for (int to = 1; to <= 16; to++) {
            int best = INT32_MAX;
            for (int from = 1; from <= to; from++) {
                int slots = fewest[piece - 1][from] + piece_slots(table, from, to);
                best = HR_MIN(best, slots << 5 | from);
            }
            fewest[piece][to] = best >> 5;
            previous[piece][to] = best & 31;
        }
    }
    int best = -1;
    for (int from = 1; from <= most_bits && fewest[HR_PIECES - 2][from] < count; from++) {
        int left = count - 1 - fewest[HR_PIECES - 2][from];
        for (int to = from; to <= most_bits; to++) {
            int reach =
                HR_MIN((int)table->limit[from] + (left << (16 - to)), (int)table->limit[to]);
            best = HR_MAX(best, reach << 10 | from << 5 | to);
        }
    }
    longest[HR_PIECES - 1] = best & 31;
    longest[HR_PIECES - 2] = best >> 5 & 31;
    for (int piece = HR_PIECES - 2; piece; piece--)
        longest[piece - 1] = previous[piece][longest[piece]];
}

int hr_huffman_fill_slots(hr_huffman *table, int count, int most_bits)
{
    hr_slot_table *slots = &table->slots;
    int longest[HR_PIECES], slot = 0, length = 1;
    choose_pieces(table, count, most_bits, longest);
    uint32_t code = 0;
    for (int piece = 0; piece < HR_PIECES; piece++) {
        int shift = 16 - longest[piece];
        slots->shift[piece] = (uint16_t)shift;
        slots->offset[piece] = (uint16_t)((code >> shift) - slot);
        for (; code < table->limit[longest[piece]] && slot < count - 1; code += 1 << shift) {
            while (code >= table->limit[length]) length++;
            hr_jpeg_symbol symbol = hr_huffman_symbol(table, code, length);
            slots->bits[slot] = symbol.bits;
            slots->advance[slot] = symbol.advance;
            slots->spare_bits[slot++] = (uint8_t)(16 - length);
        }
    }
    slots->bits[count - 1] = slots->advance[count - 1] = slots->spare_bits[count - 1] = 0;
    slots->first_missing = (uint16_t)code;
    slots->missing_length = (uint16_t)length;
    return slot;
}

/* Huffman decoding of all lanes at once, as in kernels_vbmi.c: each round takes one coefficient,
 * and the lanes whose next symbol starts there decode it.
 *
 * AVX2 has no large look-ups and no shifts of words by their own counts. So tables have 64 slots,
 * read in four shuffles, and bits are shifted by multiplying. A lane that meets a symbol with no
 * slot, or of more than 15 bits, stops there. Plain C finishes those lanes, and the last few.
 *
 * A vector of bytes has all lanes, in the order that packing two vectors of words gives. */
#include "parsers/image/jpeg/portable.h"
#include "parsers/image/render/x86/simd.h"

#if HR_X86
#define TARGET HR_TARGET_AVX2
#define SLOTS 64
#define MOST_SYMBOL_BITS 15
/* The words that each lane holds: one 8-byte load. */
#define DEPTH 4
#define USABLE_BITS (16 * DEPTH - MOST_SYMBOL_BITS)
/* For so few lanes, plain C is quicker than further rounds. */
#define FEW_LANES 6
/* The advance that stops a lane. What it leads to lies beyond all that HR_END_OF_BLOCK does. */
#define STOP 192

static const uint8_t lane_of_byte[HR_LANES] = {0,  1,  2,  3,  4,  5,  6,  7,  16, 17, 18,
                                               19, 20, 21, 22, 23, 8,  9,  10, 11, 12, 13,
                                               14, 15, 24, 25, 26, 27, 28, 29, 30, 31};

/* Each 16 slots hold their exclusive or with the 16 before: see look_up(). */
static void prepare(hr_huffman *table)
{
    hr_slot_table *slots = &table->slots;
    int filled = hr_huffman_fill_slots(table, SLOTS, MOST_SYMBOL_BITS);
    for (int slot = 0; slot < SLOTS; slot++) {
        bool stops = slot >= filled || slots->bits[slot] > MOST_SYMBOL_BITS;
        int value_bits = stops ? 0 : slots->bits[slot] + slots->spare_bits[slot] - 16;
        slots->bits[slot] = stops ? 0 : (uint8_t)(value_bits << 4 | slots->bits[slot]);
        if (stops) slots->advance[slot] = STOP;
    }
    for (int slot = SLOTS - 1; slot >= 16; slot--) {
        slots->bits[slot] ^= slots->bits[slot - 16];
        slots->advance[slot] ^= slots->advance[slot - 16];
    }
    if (table->is_ac) hr_huffman_fill_quick(table);
}

TARGET HR_INLINE __m256i bytes_of(int value)
{
    return _mm256_set1_epi8((char)value);
}

TARGET HR_INLINE __m256i shuffle16(const void *table, __m256i index)
{
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(hr_load128(table)), index);
}

TARGET HR_INLINE __m256i interleave(__m256i low, __m256i high, int half)
{
    return half ? _mm256_unpackhi_epi8(low, high) : _mm256_unpacklo_epi8(low, high);
}

/* ---- The bits ---- */

/* The next bits of every lane, by half of the lanes. */
typedef struct streams {
    __m256i words[2][DEPTH];
    __m256i used; /* since the byte that they were loaded from */
} streams;

/* Multiplying by 2^n moves n bits from a word into the product's upper half. `taken` gets those
 * that leave the first word. */
TARGET HR_INLINE void shift_out(streams *s, __m256i counts, __m256i taken[2])
{
    static const uint8_t low_powers[16] = {1, 2, 4, 8, 16, 32, 64, 128};
    static const uint8_t high_powers[16] = {[8] = 1, 2, 4, 8, 16, 32, 64, 128};
    __m256i low = shuffle16(low_powers, counts), high = shuffle16(high_powers, counts);
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        __m256i factor = interleave(low, high, half), *words = s->words[half];
        taken[half] = _mm256_mulhi_epu16(words[0], factor);
#pragma GCC unroll 4
        for (int d = 0; d < DEPTH - 1; d++)
            words[d] = _mm256_or_si256(_mm256_mullo_epi16(words[d], factor),
                                       _mm256_mulhi_epu16(words[d + 1], factor));
        words[DEPTH - 1] = _mm256_mullo_epi16(words[DEPTH - 1], factor);
    }
}

/* 8 bytes of two lanes. `volatile` keeps compilers from extracting the offsets from vectors, which
 * is slower than loading them. */
TARGET HR_INLINE __m128i load_two(const uint8_t *coded, const volatile uint32_t *offsets)
{
    __m128 first = _mm_castsi128_ps(_mm_loadl_epi64((const void *)(coded + offsets[0])));
    return _mm_castps_si128(_mm_loadh_pi(first, (const void *)(coded + offsets[1])));
}

TARGET HR_INLINE void load_bits(streams *s, const uint8_t *coded, const uint32_t *offsets)
{
    /* The coded bits are big-endian. This also starts the transposition, which the unpacks end. */
    static const uint8_t by_word[16] = {1, 0, 9, 8, 3, 2, 11, 10, 5, 4, 13, 12, 7, 6, 15, 14};
    __m256i order = _mm256_broadcastsi128_si256(hr_load128(by_word)), taken[2];
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++, offsets += 16) {
        __m256i two[4];
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            two[i] = _mm256_shuffle_epi8(_mm256_set_m128i(load_two(coded, offsets + 8 + 2 * i),
                                                          load_two(coded, offsets + 2 * i)),
                                         order);
        __m256i a = _mm256_unpacklo_epi32(two[0], two[1]),
                b = _mm256_unpacklo_epi32(two[2], two[3]);
        s->words[half][0] = _mm256_unpacklo_epi64(a, b);
        s->words[half][1] = _mm256_unpackhi_epi64(a, b);
        a = _mm256_unpackhi_epi32(two[0], two[1]);
        b = _mm256_unpackhi_epi32(two[2], two[3]);
        s->words[half][2] = _mm256_unpacklo_epi64(a, b);
        s->words[half][3] = _mm256_unpackhi_epi64(a, b);
    }
    shift_out(s, s->used, taken);
}

/* Sets each lane's number in `to` to that in `from`, shifted, plus its byte. */
TARGET HR_INLINE void add_bytes(uint32_t *to, const uint32_t *from, int shift, __m256i bytes)
{
    __m256i zero = _mm256_setzero_si256();
#pragma GCC unroll 2
    for (size_t half = 0; half < 2; half++) {
        __m256i words = interleave(bytes, zero, (int)half);
        __m128i eights[2] = {_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)};
        for (size_t i = 0, lane = 16 * half; i < 2; i++, lane += 8)
            hr_store256(to + lane,
                        _mm256_add_epi32(_mm256_slli_epi32(hr_load256(from + lane), shift),
                                         _mm256_cvtepu16_epi32(eights[i])));
    }
}

TARGET HR_INLINE void open_streams(streams *s, const hr_lanes *lanes, uint32_t *offsets)
{
    __m256i used[4];
    for (size_t i = 0; i < 4; i++) {
        __m256i positions = hr_load256(lanes->positions + 8 * i);
        hr_store256(offsets + 8 * i, _mm256_srli_epi32(positions, 3));
        used[i] = _mm256_and_si256(positions, _mm256_set1_epi32(7));
    }
    s->used =
        _mm256_packus_epi16(_mm256_permute4x64_epi64(_mm256_packus_epi32(used[0], used[1]), 0xD8),
                            _mm256_permute4x64_epi64(_mm256_packus_epi32(used[2], used[3]), 0xD8));
    load_bits(s, lanes->coded, offsets);
}

/* Moves each lane's offset past the whole bytes used, and loads from there. */
TARGET HR_INLINE void reload(streams *s, const uint8_t *coded, uint32_t *offsets)
{
    add_bytes(offsets, offsets, 0, _mm256_and_si256(_mm256_srli_epi16(s->used, 3), bytes_of(31)));
    s->used = _mm256_and_si256(s->used, bytes_of(7));
    load_bits(s, coded, offsets);
}

/* ---- The symbols ---- */

/* The numbers of a slot table, in the forms that instructions take. */
typedef struct lookup {
    const hr_slot_table *slots;
    __m256i factor[HR_PIECES], offset[HR_PIECES]; /* the product's upper half is the shifted code */
    __m256i sixteen;
} lookup;

TARGET HR_INLINE lookup spread(const hr_huffman *table)
{
    lookup l = {.slots = &table->slots, .sixteen = bytes_of(16)};
    /* A constant would be built afresh in each round, in three instructions. */
    __asm__("" : "+x"(l.sixteen));
#pragma GCC unroll 4
    for (int p = 0; p < HR_PIECES; p++) {
        l.factor[p] = _mm256_set1_epi16((short)(0x10000 >> table->slots.shift[p]));
        l.offset[p] = _mm256_set1_epi16((short)table->slots.offset[p]);
    }
    return l;
}

TARGET HR_INLINE __m256i find_slots(const lookup *l, const streams *s)
{
    __m256i slots[2];
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        __m256i code = s->words[half][0], piece[HR_PIECES];
#pragma GCC unroll 4
        for (int p = 0; p < HR_PIECES; p++) {
            piece[p] = _mm256_mulhi_epu16(code, l->factor[p]);
            if (p) piece[p] = _mm256_subs_epu16(piece[p], l->offset[p]);
        }
        slots[half] = _mm256_max_epu16(_mm256_max_epu16(piece[0], piece[1]),
                                       _mm256_max_epu16(piece[2], piece[3]));
    }
    return _mm256_min_epu8(_mm256_packus_epi16(slots[0], slots[1]), bytes_of(SLOTS - 1));
}

/* A negative index gives 0. So a slot reads its own 16 entries and all before, which cancel. */
TARGET HR_INLINE __m256i look_up(const lookup *l, const uint8_t *table, __m256i slot)
{
    __m256i found = shuffle16(table, slot);
#pragma GCC unroll 4
    for (int first = 16; first < SLOTS; first += 16) {
        slot = _mm256_sub_epi8(slot, l->sixteen);
        found = _mm256_xor_si256(found, shuffle16(table + first, slot));
    }
    return found;
}

/* The lowest `counts` bits are a value, which is negative if the first of them is 0. */
TARGET HR_INLINE void to_values(__m256i taken[2], __m256i counts)
{
    static const uint8_t low_masks[16] = {0,   1,   3,   7,   15,  31,  63,  127,
                                          255, 255, 255, 255, 255, 255, 255, 255};
    static const uint8_t high_masks[16] = {[9] = 1, 3, 7, 15, 31, 63, 127};
    __m256i low = shuffle16(low_masks, counts), high = shuffle16(high_masks, counts);
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        __m256i mask = interleave(low, high, half), bits = _mm256_and_si256(taken[half], mask);
        __m256i negative = _mm256_cmpgt_epi16(mask, _mm256_add_epi16(bits, bits));
        taken[half] = _mm256_sub_epi16(bits, _mm256_and_si256(negative, mask));
    }
}

/* How far the lanes are through their blocks. Coefficients are counted from -128, so that signed
 * comparisons serve, and a lane that has ended or stopped is not negative. */
typedef struct progress {
    __m256i k;
    __m256i latest;    /* the coefficient of the lane's last symbol */
    __m256i waiting;   /* all ones while that is still to come */
    __m256i values[2]; /* and its value, until then */
} progress;

TARGET HR_INLINE void decode_coefficient(streams *s, const lookup *l, progress *p, int16_t *row)
{
    __m256i slot = _mm256_or_si256(find_slots(l, s), p->waiting), values[2];
    __m256i lengths = look_up(l, l->slots->bits, slot);
    __m256i bits = _mm256_and_si256(lengths, bytes_of(15));
    shift_out(s, bits, values);
    s->used = _mm256_add_epi8(s->used, bits);
    to_values(values, _mm256_and_si256(_mm256_srli_epi16(lengths, 4), bytes_of(15)));

    p->latest = _mm256_add_epi8(p->latest, look_up(l, l->slots->advance, slot));
    p->waiting = _mm256_cmpgt_epi8(p->latest, p->k);
    p->k = _mm256_sub_epi8(p->k, bytes_of(-1));
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        __m256i value = _mm256_or_si256(p->values[half], values[half]);
        __m256i waiting = interleave(p->waiting, p->waiting, half);
        hr_store256(row + 16 * (size_t)half, _mm256_andnot_si256(waiting, value));
        p->values[half] = _mm256_and_si256(waiting, value);
    }
}

/* ---- The blocks ---- */

TARGET HR_INLINE progress start_blocks(uint32_t busy)
{
    /* Each byte takes the byte of `busy` that has its lane, and tests its bit in that. */
    __m256i spread = _mm256_shuffle_epi8(
        _mm256_set1_epi32((int)busy),
        _mm256_setr_epi64x(0, 0x0202020202020202, 0x0101010101010101, 0x0303030303030303));
    __m256i own_bit = _mm256_and_si256(spread, _mm256_set1_epi64x((int64_t)0x8040201008040201u));
    __m256i idle = _mm256_cmpeq_epi8(own_bit, _mm256_setzero_si256());
    /* A busy lane's latest is the one before the first. */
    return (progress){
        .k = bytes_of(-128), .latest = _mm256_andnot_si256(idle, bytes_of(127)), .waiting = idle};
}

/* In plain C, the lanes that are listed by their bytes. */
TARGET HR_INLINE void finish_lanes(hr_lanes *lanes, const hr_component *component,
                                   const progress *p, uint32_t listed, hr_blocks *blocks)
{
    _Alignas(32) uint8_t latest[HR_LANES];
    _Alignas(32) int16_t values[HR_LANES];
    hr_store256(latest, _mm256_xor_si256(p->latest, bytes_of(-128)));
    hr_store256(values, p->values[0]);
    hr_store256(values + 16, p->values[1]);
    hr_lane_cursor waiting[HR_LANES];
    int count = 0;
    for (; listed; listed &= listed - 1) {
        int byte = __builtin_ctz(listed), lane = lane_of_byte[byte];
        hr_lane_cursor at = {lanes->positions[lane],
                             latest[byte] >= STOP ? latest[byte] - STOP : latest[byte],
                             &blocks->at[0][lane]};
        if (at.k == STOP - 1) {
            uint64_t bits = hr_peek_bits(lanes->coded, at.position);
            hr_signed_symbol symbol = hr_huffman_decode_from(component->dc, bits, 1);
            at = (hr_lane_cursor){at.position + (symbol & 0xFF), 0, at.column};
            at.column[0] = hr_symbol_value(symbol, bits);
        }
        at.column[(size_t)hr_zigzag[at.k] * HR_LANES] |= values[lane];
        lanes->positions[lane] = (uint32_t)at.position;
        waiting[count] = at;
        count += at.k < 63;
    }
    hr_finish_blocks(lanes, waiting, count, component->ac, blocks);
}

TARGET static void decode(hr_lanes *lanes, const hr_component *component, int16_t *dc,
                          hr_blocks *restrict blocks)
{
    _Alignas(32) uint32_t offsets[HR_LANES];
    streams s;
    open_streams(&s, lanes, offsets);
    progress p = start_blocks(lanes->busy);
    lookup table = spread(component->dc);
    decode_coefficient(&s, &table, &p, blocks->at[0]);

    table = spread(component->ac);
    int k = 1;
    for (; k < 64 && __builtin_popcount(_mm256_movemask_epi8(p.latest)) > FEW_LANES; k++) {
        if (_mm256_movemask_epi8(_mm256_cmpgt_epi8(s.used, bytes_of(USABLE_BITS))))
            reload(&s, lanes->coded, offsets);
        decode_coefficient(&s, &table, &p, blocks->at[hr_zigzag[k]]);
    }
    uint32_t unfinished = k < 64 ? (uint32_t)_mm256_movemask_epi8(p.latest) : 0;
    uint32_t stopped =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(p.latest, bytes_of(STOP - 2 - 128)));
    for (; k < 64; k++)
        for (int lane = 0; lane < HR_LANES; lane += 16)
            hr_store256(&blocks->at[hr_zigzag[k]][lane], _mm256_setzero_si256());
    add_bytes(lanes->positions, offsets, 3, s.used);
    finish_lanes(lanes, component, &p, unfinished | stopped, blocks);

    for (int lane = 0; lane < HR_LANES; lane += 16) {
        __m256i sums = _mm256_add_epi16(hr_load256(dc + lane), hr_load256(&blocks->at[0][lane]));
        hr_store256(dc + lane, sums);
        hr_store256(&blocks->at[0][lane], sums);
    }
}

void hr_jpeg_kernels_add_huffman_avx2(hr_jpeg_kernels *kernels)
{
    kernels->prepare = prepare;
    kernels->decode = decode;
}
#endif

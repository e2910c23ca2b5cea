/* Huffman decoding of all lanes at once, with the tables and the bits in registers.
 *
 * It goes through the coefficients in order, and at each one the lanes whose next symbol starts
 * there decode it. So each round gives one whole row of the result, and nothing is scattered. */
#include "parsers/image/jpeg/kernels.h"
#include "parsers/image/render/x86/simd.h"

#if HR_X86
#define TARGET HR_TARGET_AVX512_VBMI
/* The 32-bit words that each lane holds: one 16-byte load. */
#define DEPTH 4
/* Once a lane has used more bits than this, a symbol, of up to 31, may reach past those that it
 * holds. */
#define USABLE_BITS (32 * DEPTH - 31)
/* Masks with every other bit set: of a vector's bytes, and of its 16-bit lanes. */
#define LOW_BYTES 0x5555555555555555u
#define EVEN_LANES 0x55555555

TARGET static const uint8_t *unstuff(uint8_t **out, const uint8_t *in, const uint8_t *end)
{
    uint8_t *to = *out;
    uint64_t carried = 0;
    for (; end - in > 64; in += 64) {
        __m512i bytes = _mm512_loadu_si512(in), after = _mm512_loadu_si512(in + 1);
        __mmask64 found = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(-1));
        if (_mm512_mask_test_epi8_mask(found, after, after)) break;
        /* The byte after each 0xFF goes. If that is past these 64, it is carried to the next. */
        uint64_t kept = ~(found << 1 | carried);
        _mm512_storeu_si512(to, _mm512_mask_compress_epi8(bytes, kept, bytes));
        to += __builtin_popcountll(kept);
        carried = found >> 63;
    }
    *out = to;
    return hr_unstuff(out, in + carried, end);
}

/* The next bits of every lane, 32 to a vector and even lanes apart from odd ones. */
typedef struct streams {
    __m512i bits[2][DEPTH];
    __m512i used; /* since the byte that they were loaded from */
} streams;

typedef struct symbols {
    __m512i advance, value;
} symbols;

/* The even lanes' counts are the low halves of `counts`, whose high halves a shift ignores. */
TARGET HR_INLINE void shift_out(streams *s, __m512i counts)
{
    for (int odd = 0; odd < 2; odd++, counts = _mm512_srli_epi32(counts, 16)) {
        __m512i *bits = s->bits[odd];
        for (int d = 0; d < DEPTH - 1; d++)
            bits[d] = _mm512_shldv_epi32(bits[d], bits[d + 1], counts);
        bits[DEPTH - 1] = _mm512_rolv_epi32(bits[DEPTH - 1], counts);
    }
}

/* 16 bytes of every eighth lane. `volatile` keeps compilers from extracting the offsets from
 * vectors, which is slower than loading them. */
TARGET HR_INLINE __m512i load_four(const uint8_t *coded, const volatile uint32_t *bytes)
{
    __m512i four = _mm512_broadcast_i32x4(hr_load128(coded + bytes[0]));
    for (int i = 1; i < 4; i++)
        four = _mm512_mask_broadcast_i32x4(four, 15 << 4 * i, hr_load128(coded + bytes[8 * i]));
    /* The coded bits are big-endian. */
    __m128i swap = _mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
    return _mm512_shuffle_epi8(four, _mm512_broadcast_i32x4(swap));
}

/* Adds half of the lanes' `words` to their `numbers`. */
TARGET HR_INLINE __m512i add_half(__m512i numbers, __m512i words, size_t half)
{
    __m256i part = half ? _mm512_extracti64x4_epi64(words, 1) : _mm512_castsi512_si256(words);
    return _mm512_add_epi32(numbers, _mm512_cvtepu16_epi32(part));
}

/* The unpacks transpose 4 by 4 words, so that `bits[odd][d]` has word d of each lane. */
TARGET HR_INLINE void load_bits(streams *s, const uint8_t *coded, const uint32_t *bytes)
{
    for (int odd = 0; odd < 2; odd++) {
        __m512i a = load_four(coded, bytes + odd), b = load_four(coded, bytes + odd + 2);
        __m512i c = load_four(coded, bytes + odd + 4), d = load_four(coded, bytes + odd + 6);
        __m512i ab = _mm512_unpacklo_epi32(a, b), cd = _mm512_unpacklo_epi32(c, d);
        s->bits[odd][0] = _mm512_unpacklo_epi64(ab, cd);
        s->bits[odd][1] = _mm512_unpackhi_epi64(ab, cd);
        ab = _mm512_unpackhi_epi32(a, b);
        cd = _mm512_unpackhi_epi32(c, d);
        s->bits[odd][2] = _mm512_unpacklo_epi64(ab, cd);
        s->bits[odd][3] = _mm512_unpackhi_epi64(ab, cd);
    }
    shift_out(s, s->used);
}

/* Moves each lane's offset in `bytes` past the whole bytes used, and loads from there. */
TARGET HR_INLINE void reload(streams *s, const uint8_t *coded, uint32_t *bytes)
{
    __m512i whole = _mm512_srli_epi16(s->used, 3);
    for (size_t half = 0; half < 2; half++)
        _mm512_store_si512(bytes + 16 * half,
                           add_half(_mm512_load_si512(bytes + 16 * half), whole, half));
    s->used = _mm512_and_si512(s->used, _mm512_set1_epi16(7));
    load_bits(s, coded, bytes);
}

/* The numbers of a slot table, in every lane. */
typedef struct lookup {
    const hr_huffman *table;
    __m512i shift[HR_PIECES], offset[HR_PIECES], first_missing;
} lookup;

TARGET HR_INLINE lookup spread(const hr_huffman *table)
{
    lookup l = {table, .first_missing = _mm512_set1_epi16((short)table->slots.first_missing)};
    for (int p = 0; p < HR_PIECES; p++) {
        l.shift[p] = _mm512_set1_epi16((short)table->slots.shift[p]);
        l.offset[p] = _mm512_set1_epi16((short)table->slots.offset[p]);
    }
    return l;
}

TARGET HR_INLINE __m512i find_slots(const lookup *l, __m512i code, __mmask32 active)
{
    __m512i slot[HR_PIECES];
    for (int p = 0; p < HR_PIECES; p++) {
        slot[p] = _mm512_srlv_epi16(code, l->shift[p]);
        if (p) slot[p] = _mm512_subs_epu16(slot[p], l->offset[p]);
    }
    return _mm512_mask_max_epu16(_mm512_set1_epi16(HR_SLOTS - 1), active,
                                 _mm512_max_epu16(slot[0], slot[1]),
                                 _mm512_max_epu16(slot[2], slot[3]));
}

/* One permutation of two vectors reads a table of 128 bytes. */
TARGET HR_INLINE __m512i look_up(const uint8_t *table, __m512i slot)
{
    return _mm512_maskz_permutex2var_epi8(LOW_BYTES, _mm512_load_si512(table), slot,
                                          _mm512_load_si512(table + 64));
}

/* Decodes a symbol in each active lane. The others get zeros. */
TARGET HR_INLINE symbols next_symbols(streams *s, const lookup *l, __mmask32 active)
{
    const hr_slot_table *slots = &l->table->slots;
    __m512i even = s->bits[0][0], odd = s->bits[1][0];
    /* Of each lane's next 32 bits, `code` gets the upper 16 and `rest` the lower. */
    __m512i code = _mm512_mask_blend_epi16(EVEN_LANES, odd, _mm512_srli_epi32(even, 16));
    __m512i rest = _mm512_mask_blend_epi16(EVEN_LANES, _mm512_slli_epi32(odd, 16), even);
    __m512i slot = find_slots(l, code, active);
    __m512i bits = look_up(slots->bits, slot), advance = look_up(slots->advance, slot);
    __m512i spare = look_up(slots->spare_bits, slot);
    uint32_t missing = _mm512_mask_cmpge_epu16_mask(active, code, l->first_missing);
    if (__builtin_expect(missing != 0, 0)) {
        uint16_t codes[HR_LANES];
        _mm512_storeu_si512(codes, code);
        for (; missing; missing &= missing - 1) {
            hr_jpeg_symbol symbol =
                hr_huffman_search(l->table, codes[__builtin_ctz(missing)], slots->missing_length);
            __mmask32 lane = missing & -missing;
            bits = _mm512_mask_set1_epi16(bits, lane, symbol.bits);
            advance = _mm512_mask_set1_epi16(advance, lane, symbol.advance);
            spare = _mm512_mask_set1_epi16(spare, lane, 16 - symbol.bits + symbol.value_bits);
        }
    }
    shift_out(s, bits);
    s->used = _mm512_add_epi16(s->used, bits);

    /* A value whose first bit is 0 is negative: it is extended with ones, and 1 is added. Shifts
     * count modulo 16, and `bits + spare` is 16 more than the value's length. */
    __m512i after_code = _mm512_shrdv_epi16(rest, code, spare);
    __m512i fill = _mm512_srai_epi16(_mm512_xor_si512(after_code, _mm512_set1_epi16(-1)), 15);
    __m512i extended = _mm512_shldv_epi16(fill, after_code, _mm512_add_epi16(bits, spare));
    return (symbols){advance, _mm512_sub_epi16(extended, fill)};
}

/* How far the lanes are through their blocks. */
typedef struct progress {
    int k; /* the coefficient */
    /* The coefficients until each lane's next symbol. Its last value belongs just before that. */
    __m512i wait, value;
    __mmask32 active; /* those with no wait */
} progress;

/* Goes on until a lane runs short of bits. False once all blocks are whole. */
TARGET HR_INLINE bool decode_held_bits(streams *s, const lookup *ac, progress *p, hr_blocks *blocks)
{
    do {
        symbols found = next_symbols(s, ac, p->active);
        p->value = _mm512_mask_mov_epi16(p->value, p->active, found.value);
        p->wait = _mm512_add_epi16(_mm512_add_epi16(p->wait, _mm512_set1_epi16(-1)), found.advance);
        p->active = _mm512_testn_epi16_mask(p->wait, p->wait);
        _mm512_store_si512(blocks->at[hr_zigzag[p->k++]],
                           _mm512_maskz_mov_epi16(p->active, p->value));
        /* The end of a block is a wait that no lane sees through. -64 has all bits from the sixth
         * up, so the test finds the lanes that wait for less than a block. */
        if (p->k == 64 || !_mm512_testn_epi16_mask(p->wait, _mm512_set1_epi16(-64))) return false;
    } while (!_mm512_cmpgt_epi16_mask(s->used, _mm512_set1_epi16(USABLE_BITS)));
    return true;
}

TARGET HR_INLINE streams open_streams(const hr_lanes *lanes, uint32_t *bytes)
{
    __m512i low = _mm512_load_si512(lanes->positions);
    __m512i high = _mm512_load_si512(lanes->positions + 16);
    _mm512_store_si512(bytes, _mm512_srli_epi32(low, 3));
    _mm512_store_si512(bytes + 16, _mm512_srli_epi32(high, 3));
    __m512i words = _mm512_inserti64x4(_mm512_castsi256_si512(_mm512_cvtepi32_epi16(low)),
                                       _mm512_cvtepi32_epi16(high), 1);
    streams s = {.used = _mm512_and_si512(words, _mm512_set1_epi16(7))};
    load_bits(&s, lanes->coded, bytes);
    return s;
}

TARGET HR_INLINE void close_streams(const streams *s, const uint32_t *bytes, hr_lanes *lanes)
{
    for (size_t half = 0; half < 2; half++) {
        __m512i start = _mm512_slli_epi32(_mm512_load_si512(bytes + 16 * half), 3);
        _mm512_store_si512(lanes->positions + 16 * half, add_half(start, s->used, half));
    }
}

TARGET static void decode(hr_lanes *lanes, const hr_component *component, int16_t *dc,
                          hr_blocks *restrict blocks)
{
    _Alignas(64) uint32_t bytes[HR_LANES];
    streams s = open_streams(lanes, bytes);
    lookup table = spread(component->dc);
    __m512i first =
        _mm512_add_epi16(next_symbols(&s, &table, lanes->busy).value, _mm512_load_si512(dc));
    _mm512_store_si512(dc, first);
    _mm512_store_si512(blocks->at[0], first);

    table = spread(component->ac);
    progress p = {.k = 1,
                  .wait = _mm512_maskz_set1_epi16(~lanes->busy, HR_END_OF_BLOCK),
                  .active = lanes->busy};
    while (decode_held_bits(&s, &table, &p, blocks)) reload(&s, lanes->coded, bytes);
    for (int k = p.k; k < 64; k++)
        _mm512_store_si512(blocks->at[hr_zigzag[k]], _mm512_setzero_si512());
    close_streams(&s, bytes, lanes);
}

static void prepare(hr_huffman *table)
{
    hr_huffman_fill_slots(table, HR_SLOTS, 16);
}

void hr_jpeg_kernels_add_vbmi(hr_jpeg_kernels *kernels)
{
    kernels->unstuff = unstuff;
    kernels->prepare = prepare;
    kernels->decode = decode;
}
#endif
